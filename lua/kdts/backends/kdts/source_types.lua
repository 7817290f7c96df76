-- Between the type names that KDTS uses for a source, and kdts.Type.
local families = require "kdts.connectors.source.families"
local sources = require "kdts.connectors.sources"
local type_names = require "kdts.backends.kdts.type_names"
local types = require "kdts.rules.types"

local source_types = {}

-- JDBC drivers give the length of an unbounded type as 2^30 - 1 or more.
local UNBOUNDED = (1 << 30) - 1

-- Where a source has no name for a family, the next that it may have.
local NEAREST = {
  int16 = "int32", int32 = "int64", int64 = "decimal", float32 = "float64", date = "timestamp",
  timestamp = "instant", instant = "timestamp", bytes = "long_bytes", bool = "flag",
}
-- From int16 to decimal. There must be a bound, since timestamp and instant name each other.
local MOST_STEPS = 3

---@param value any
---@return integer? count nil for null, and for what stands for "no limit"
local function size(value)
  return math.type(value) == "integer" and value > 0 and value < UNBOUNDED and value or nil
end

---@param source_type string such as "MYSQL"
---@param native string
---@return string? family nil for a name that is not known
function source_types.family(source_type, native)
  return families.of(type_names[source_type].families, native)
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
  local fixed = families.type(family)
  if fixed then return fixed end
  local _, numbers = types.split(column.sourceColumnType)
  local length = size(numbers[1]) or size(column.strLength)
  if family == "decimal" then
    return decimal(size(numbers[1]) or size(column.precision), numbers[2] or column.scale)
  elseif family == "text" then
    return families.text(length)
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
  local family = source_types.family(source_type, column.native) or "other"
  -- Of a boolean, only NULL is altered.
  local casts = type_names[source_type].casts or {}
  local cast = (family ~= "bool" or column.nullable) and casts[family]
  return cast and cast:format(sources.syntax(source_type:lower()).quote_name(column.name)) or nil
end

return source_types
