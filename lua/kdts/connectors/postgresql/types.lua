-- What the values of each PostgreSQL type are, and how to select them so that they arrive whole.
local data = require "kdts.base.data"

local types = {}

local UTF8_MAX_BYTES = 4
local HEADER_BYTES = 4 -- which a width or a precision has added to it in the catalogue
local MAX_DIGITS = 6

-- These have a binary form that the driver reads, or else the cast to one that has.
local PLAIN = {
  bool = { { kind = "bool" } },
  int2 = { { kind = "int", bits = 16 } },
  int4 = { { kind = "int", bits = 32 } },
  int8 = { { kind = "int", bits = 64 } },
  oid = { { kind = "int", bits = 64 }, "%s::int8" },
  float4 = { { kind = "float", bits = 32 } },
  float8 = { { kind = "float", bits = 64 } },
  money = { { kind = "decimal" }, "%s::numeric" },
  text = { { kind = "text" } },
  bytea = { { kind = "bytes" } },
  date = { { kind = "date" } },
  json = { { kind = "json" } },
  jsonb = { { kind = "json" } },
  interval = { { kind = "duration", calendar = true } },
  uuid = { { kind = "uuid" }, "%s::text" },
  -- KaiwuDB's INET would respell some IPv6 addresses, and ::text would add /32.
  inet = { { kind = "text", max_chars = 49, max_bytes = 49 }, "pg_catalog.abbrev(%s)" },
}

local TIMES = { time = "time", timestamp = "timestamp", timestamptz = "instant" }

-- The type's own output, which a cast to text need not be. IS NULL is true of a row of NULLs.
local AS_TEXT = "CASE WHEN pg_catalog.num_nulls(%s) = 0 THEN pg_catalog.concat(%s) END"

---@param modifier integer
---@return kdts.Type
local function numeric(modifier)
  local precision, scale = (modifier - HEADER_BYTES) >> 16, (modifier - HEADER_BYTES) & 0xffff
  if modifier < 0 or scale > precision then -- as a negative scale also reads
    return { kind = "decimal" }
  end
  return { kind = "decimal", precision = precision, scale = scale }
end

---@param name? string in pg_catalog, under any domains; nil for a type of the user's
---@param modifier integer
---@return kdts.Type, string? cast
function types.of(name, modifier)
  if PLAIN[name] then
    return data.overlay(PLAIN[name][1]), PLAIN[name][2]
  elseif TIMES[name] then
    return { kind = TIMES[name], digits = modifier >= 0 and modifier or MAX_DIGITS }
  elseif name == "numeric" then
    return numeric(modifier)
  elseif name == "varchar" or name == "bpchar" then
    local chars = modifier >= 0 and modifier - HEADER_BYTES or nil
    return { kind = "text", max_chars = chars, max_bytes = chars and chars * UTF8_MAX_BYTES }
  end
  return { kind = "text" }, AS_TEXT
end

return types
