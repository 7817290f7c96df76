-- A source's type names, grouped by the values that they hold.
local data = require "kdts.base.data"
local text = require "kdts.base.text"

---@alias kdts.Families table<string, string> by family: its names in lower case, between commas

local families = {}

-- The others take a size from their column.
local FIXED = {
  bool = { kind = "bool" },
  flag = { kind = "int", bits = 16 },
  int16 = { kind = "int", bits = 16 },
  int32 = { kind = "int", bits = 32 },
  int64 = { kind = "int", bits = 64 },
  uint64 = { kind = "decimal", precision = 20, scale = 0 },
  bits = { kind = "decimal", precision = 20, scale = 0 },
  float32 = { kind = "float", bits = 32 },
  float64 = { kind = "float", bits = 64 },
  money = { kind = "decimal", precision = 21, scale = 4 },
  any_decimal = { kind = "decimal" },
  long_text = { kind = "text" },
  other = { kind = "text" },
  zoned = { kind = "text" },
  unreadable = { kind = "text" },
  long_bytes = { kind = "bytes" },
  json = { kind = "json" },
  uuid = { kind = "uuid" },
  date = { kind = "date" },
  seconds = { kind = "timestamp", digits = 0 },
  milliseconds = { kind = "timestamp", digits = 3 },
}

local indexes = {}

---@param names kdts.Families
---@param native string
---@return string? family nil for a name that is not known
function families.of(names, native)
  if not indexes[names] then
    indexes[names] = {}
    for family, list in pairs(names) do
      for name in list:gmatch "[^, ][^,]*" do indexes[names][name] = family end
    end
  end
  local by_name, name = indexes[names], native:lower()
  local bare = name:gsub("%b()", ""):gsub(" zerofill", "")
  return by_name[name] or by_name[bare] or by_name[bare:gsub(" unsigned", "")]
end

---@param family? string
---@return kdts.Type? type nil if it depends on the column
function families.type(family)
  return FIXED[family] and data.overlay(FIXED[family])
end

---@param chars? integer
---@param bytes_per_char? integer in UTF-8; default: the most
---@return kdts.Type
function families.text(chars, bytes_per_char)
  local max_bytes = chars and chars * (bytes_per_char or text.UTF8_MAX_BYTES)
  return { kind = "text", max_chars = chars, max_bytes = max_bytes }
end

return families
