-- The type that holds every BSON type that a field was seen with.
local data = require "kdts.base.data"

local types = {}

local INTEGER = { kind = "int", bits = 64 }
local FLOAT = { kind = "float", bits = 64 }
local DECIMAL = { kind = "decimal" }
local TEXT, JSON = { kind = "text" }, { kind = "json" }

-- Any other comes as Extended JSON.
local PLAIN = {
  bindata = { kind = "bytes" },
  bool = { kind = "bool" },
  date = { kind = "instant", digits = 3 },
  decimal = DECIMAL,
  double = FLOAT,
  int = INTEGER,
  long = INTEGER,
  objectid = { kind = "text", max_chars = 24, max_bytes = 24 },
  string = TEXT,
  uuid = { kind = "uuid" },
}
local NUMBERS = data.set { "int", "long", "double", "decimal" }

---@param names string[]
---@param allowed table<string, any>
---@return boolean
local function all_in(names, allowed)
  for _, name in ipairs(names) do
    if not allowed[name] then return false end
  end
  return true
end

---@param field kdts.MongodbField
---@param names string[]
---@return kdts.Type, boolean? is_json
local function holder(field, names)
  local seen, native = field.types, table.concat(names, "|")
  if native == "int|long" then return INTEGER end
  if #names == 1 then return PLAIN[native] or JSON, not PLAIN[native] end
  -- Keys must not print alike, and bytes have no text of their own.
  if field.path == "_id" or seen.bindata then return JSON, true end
  if #names > 1 and all_in(names, NUMBERS) then
    return (seen.decimal or field.past_float) and DECIMAL or FLOAT
  end
  return TEXT
end

---@param field kdts.MongodbField
---@return string native, kdts.Type
---@return boolean? is_json whether each value is to be read as Extended JSON
function types.of(field)
  local seen = data.overlay(field.types)
  if field.path ~= "_id" then seen.null = nil end
  local names = data.names(seen)
  return #names > 0 and table.concat(names, "|") or "null", holder(field, names)
end

return types
