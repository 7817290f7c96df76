-- What the values of each ClickHouse type are, and how to select them so that they arrive whole.
local lpeg = require "lpeg"
local sql_lexer = require "kdts.rules.sql_lexer"
local syntax = require "kdts.connectors.clickhouse.syntax"

local P = lpeg.P

---@class kdts.ClickhouseType
---@field type kdts.Type
---@field nullable boolean
---@field bare string without Nullable and LowCardinality
---@field wire string as core/drivers/clickhouse/row_binary.h has it
---@field readable fun(sql: string): string

local types = {}

local WIDE_DIGITS = { [64] = 20, [128] = 39, [256] = 78 }
---@type table<string, [kdts.Type, string]>
local AS_THEY_ARE = {
  Bool = { { kind = "bool" }, "bool 1 0" },
  Date = { { kind = "date" }, "date 2 0" },
  Date32 = { { kind = "date" }, "date 4 0 signed" },
  DateTime = { { kind = "instant", digits = 0 }, "instant 4 0" },
  Float32 = { { kind = "float", bits = 32 }, "float 4 0" },
  Float64 = { { kind = "float", bits = 64 }, "float 8 0" },
  Nothing = { { kind = "text" }, "text 1 0" },
  String = { { kind = "text" }, "text 0 0" },
}
local HOLD_NULL = { Dynamic = true, Geometry = true, Variant = true }
local SPELT = {
  IPv4 = { kind = "inet" },
  IPv6 = { kind = "text", max_chars = 45, max_bytes = 45 }, -- INET would respell it
  UUID = { kind = "uuid" },
}

---@param native string
---@return string bare, boolean nullable
local function unwrap(native)
  native = native:match "^SimpleAggregateFunction%(.-, (.*)%)$" or native
  native = native:match "^LowCardinality%((.*)%)$" or native
  local inner = native:match "^Nullable%((.*)%)$"
  return inner or native, inner ~= nil or HOLD_NULL[native:match "^%w+"] ~= nil
end

---@param bits integer
---@param signed boolean
---@return kdts.Type, string wire
local function integer(bits, signed)
  local needed = signed and bits or bits * 2
  local wire = (" %d 0%s"):format(bits // 8, signed and " signed" or "")
  if needed > 64 then
    return { kind = "decimal", precision = WIDE_DIGITS[bits], scale = 0 }, "decimal" .. wire
  end
  return { kind = "int", bits = math.max(needed, 16) }, "int" .. wire
end

---@param bare string
---@return kdts.Type?, string? wire nothing unless it is read in its own binary form
local function binary(bare)
  local name, first = bare:match "^%w+", math.tointeger(bare:match "^%w+%((%d+)")
  local unsigned, bits = name:match "^(U?)Int(%d+)$"
  if AS_THEY_ARE[name] then
    return AS_THEY_ARE[name][1], AS_THEY_ARE[name][2]
  elseif bits then
    return integer(tonumber(bits, 10), unsigned == "")
  elseif name == "Decimal" then
    local scale = math.tointeger(bare:match ", *(%d+)")
    local size = first <= 9 and 4 or first <= 18 and 8 or first <= 38 and 16 or 32
    return { kind = "decimal", precision = first, scale = scale },
      ("decimal %d %d signed"):format(size, scale)
  elseif name == "DateTime64" then
    return { kind = "instant", digits = first }, ("instant 8 %d signed"):format(first)
  elseif name == "FixedString" then
    return { kind = "bytes", max_bytes = first }, ("bytes %d 0"):format(first)
  end
end

local QUOTED = sql_lexer.patterns(syntax.dialect)
local ZONE, WORD = QUOTED.TEXT / 0, lpeg.R("az", "AZ", "09", "__")
local BRACKETS = P { "(" * (QUOTED.TEXT / 0 + QUOTED.NAME / 0 + lpeg.V(1) + (1 - P ")")) ^ 0 * ")" }
-- The server casts no member of a Variant.
local IN_UTC = lpeg.Cs(((QUOTED.TEXT + QUOTED.NAME) / 0 + "Variant" * BRACKETS
  + P "DateTime64(" * lpeg.R "09" * ((", " * ZONE) ^ -1 / ", 'UTC'")
  + P "DateTime" * -(WORD + " ") * (("(" * ZONE * ")") ^ -1 / "('UTC')")
  + WORD ^ 1 + 1) ^ 0)

---Times inside a value are spelt in UTC, since a wall clock is ambiguous when summer time ends.
---@param sql string
---@param bare string
---@return string text whatever it gives for NULL is not used
local function text_of(sql, bare)
  local in_utc = IN_UTC:match(bare)
  if in_utc ~= bare then sql = ("CAST(%s, %s)"):format(sql, syntax.quote_text(in_utc)) end
  return ("toString(%s)"):format(sql)
end

---@param sql string
---@param members string the types of a Variant, as a list
---@return string
local function text_of_variant(sql, members)
  local text = ("toString(%s)"):format(sql)
  for _, member in ipairs(syntax.split_key(members)) do
    if IN_UTC:match(member) ~= member then
      local name = syntax.quote_text(member)
      local element = ("assumeNotNull(variantElement(%s, %s))"):format(sql, name)
      text = ("if(variantType(%s) = %s, %s, %s)"):format(sql, name, text_of(element, member), text)
    end
  end
  return text
end

---@param bare string
---@return fun(sql: string): string
local function spelling(bare)
  local members, label = bare:match "^Variant%((.*)%)$", bare:match "^Enum.* = (%-?%d+)%)$"
  return function(sql)
    -- An old server looks for the name of the 0 that lies under a NULL.
    local value = label and ("CAST(if(isNull(%s), %s, toInt16(assumeNotNull(%s))), %s)")
      :format(sql, label, sql, syntax.quote_text(bare)) or sql
    local text = members and text_of_variant(sql, members) or text_of(value, bare)
    return ("CAST(if(isNull(%s), NULL, %s), 'Nullable(String)')"):format(sql, text)
  end
end

---@param native string
---@return kdts.ClickhouseType
function types.of(native)
  local bare, nullable = unwrap(native)
  local value_type, wire = binary(bare)
  local readable = wire and tostring or spelling(bare)
  if bare:find "^AggregateFunction%(" then value_type = { kind = "bytes" } end
  value_type = value_type or SPELT[bare] or { kind = "text" }
  local spelt_wire = value_type.kind == "bytes" and "bytes 0 0 nullable" or "text 0 0 nullable"
  return {
    type = value_type,
    nullable = nullable,
    bare = bare,
    wire = wire and wire .. (nullable and " nullable" or "") or spelt_wire,
    readable = readable,
  }
end

---@param name string
---@param native string
---@return kdts.SourceColumn
function types.column(name, native)
  local known = types.of(native)
  return { name = name, native = known.bare:lower(), type = known.type, nullable = known.nullable }
end

return types
