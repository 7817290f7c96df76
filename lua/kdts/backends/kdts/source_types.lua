-- Between the type names that KDTS uses for a source, and kdts.Type.
local data = require "kdts.base.data"
local type_names = require "kdts.backends.kdts.type_names"
local types = require "kdts.rules.types"

local source_types = {}

local UTF8_CHAR_BYTES = 4
-- JDBC drivers give the length of an unbounded type as 2^30 - 1 or more.
local UNBOUNDED = (1 << 30) - 1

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

-- Where a source has no name for a family, the next that it may have.
local NEAREST = {
  int16 = "int32", int32 = "int64", int64 = "decimal", float32 = "float64", date = "timestamp",
  timestamp = "instant", instant = "timestamp", bytes = "long_bytes", bool = "flag",
}
-- From int16 to decimal. There must be a bound, since timestamp and instant name each other.
local MOST_STEPS = 3

local families_by_name = {}
for source_type, names in pairs(type_names) do
  families_by_name[source_type] = {}
  for family, list in pairs(names.families) do
    for name in list:gmatch "[^, ][^,]*" do families_by_name[source_type][name] = family end
  end
end

---@param value any
---@return integer? count nil for null, and for what stands for "no limit"
local function size(value)
  return math.type(value) == "integer" and value > 0 and value < UNBOUNDED and value or nil
end

---@param source_type string such as "MYSQL"
---@param native string
---@return string? family nil for a name that is not known
function source_types.family(source_type, native)
  local by_name, name = families_by_name[source_type], native:lower()
  local bare = name:gsub("%b()", ""):gsub(" zerofill", "")
  return by_name[name] or by_name[bare] or by_name[bare:gsub(" unsigned", "")]
end

---@param precision integer?
---@param scale any
---@return kdts.Type
local function decimal(precision, scale)
  scale = math.type(scale) == "integer" and scale or 0
  if not precision or scale < 0 or scale > precision then return { kind = "decimal" } end
  return { kind = "decimal", precision = precision, scale = scale }
end

---A type that is not known is taken for text.
---@param source_type string
---@param column table KDTS's Column
---@return kdts.Type
function source_types.of(source_type, column)
  local family = source_types.family(source_type, column.sourceColumnType) or "other"
  if FIXED[family] then return data.overlay(FIXED[family]) end
  local _, numbers = types.split(column.sourceColumnType)
  local length = size(numbers[1]) or size(column.strLength)
  if family == "decimal" then
    return decimal(size(numbers[1]) or size(column.precision), numbers[2] or column.scale)
  elseif family == "text" then
    return { kind = "text", max_chars = length, max_bytes = length and length * UTF8_CHAR_BYTES }
  elseif family == "bytes" then
    return { kind = "bytes", max_bytes = length }
  end
  local digits = numbers[1] or size(column.scale) or type_names[source_type].digits
  return { kind = family, digits = digits }
end

---The source's name for a planned column that KDTS has not seen.
---@param source_type string
---@param column kdts.ColumnPlan
---@param engine kdts.Engine
---@return string
function source_types.spell(source_type, column, engine)
  local names, constant = type_names[source_type], column.constant
  local parsed = assert(types.parse(column.type, engine, column.role))
  local is_small = math.type(constant) == "integer" and constant >= -2 ^ 31 and constant < 2 ^ 31
  if is_small and names.integer then return names.integer end
  if source_type == "KAIWUDB" then return column.type end
  local family = is_small and "int32" or parsed.kind .. (parsed.bits or "")
  for _ = 1, MOST_STEPS do
    family = names.families[family] and family or NEAREST[family] or "text"
  end
  return (names.families[family] or names.families.text):match("^[^,]*"):upper()
end

---@param source_type string
---@param column kdts.SourceColumn
---@return string? sql that reads the column whole, if DataX would not by its name
function source_types.cast(source_type, column)
  local names = type_names[source_type]
  local family, quote = source_types.family(source_type, column.native) or "other", names.quote
  -- Of a boolean, only NULL is altered.
  local cast = (family ~= "bool" or column.nullable) and (names.casts or {})[family]
  return cast and cast:format(quote .. column.name:gsub(quote, quote .. quote) .. quote) or nil
end

return source_types
