-- The type that each kind of source value gets when the user names none: one that gives every
-- value back. A recipe may replace any entry.
local limits = require "kdts.rules.limits"

---@alias kdts.TypeContext { engine: kdts.Engine, role?: kdts.Role, zoned?: boolean }
---@alias kdts.TypeChoice string|fun(source: kdts.Type, context: kdts.TypeContext): string

local INT8_DIGITS = 18
local UTF8_MAX_BYTES = require("kdts.base.text").UTF8_MAX_BYTES

---@param source kdts.Type
---@return string
local function integer(source)
  local bits = source.bits or 64
  return bits <= 16 and "INT2" or bits <= 32 and "INT4" or "INT8"
end

---@param source kdts.Type
---@return string
local function float(source)
  return source.bits == 32 and "FLOAT4" or "FLOAT8"
end

---@param source kdts.Type
---@return integer
local function time_digits(source)
  local digits = source.digits or (source.kind == "date" and 0 or 6)
  return digits <= 3 and 3 or digits <= 6 and 6 or 9
end

---@param source kdts.Type
---@param context kdts.TypeContext
---@return string
local function timestamp(source, context)
  local zoned = source.kind == "instant" or context.zoned or context.role == "time"
  return ("%s(%d)"):format(zoned and "TIMESTAMPTZ" or "TIMESTAMP", time_digits(source))
end

---A relational table keeps microseconds at most, so finer values go as text.
---@param choice fun(source: kdts.Type, context: kdts.TypeContext): string
---@return kdts.TypeChoice
local function unless_nanoseconds(choice)
  return function(source, context)
    return time_digits(source) > 6 and "TEXT" or choice(source, context)
  end
end

---@param name "VARCHAR"|"VARBYTES"
---@param bytes integer? nil: unbounded
---@param context kdts.TypeContext
---@return string
local function sized(name, bytes, context)
  local widths = limits.max_width[name]
  local widest = widths[context.role] or widths.value
  return ("%s(%d)"):format(name, math.max(1, math.min(bytes or widest, widest)))
end

---@type kdts.TypeChoice
local function series_text(source, context)
  local bytes = source.max_bytes or source.max_chars and source.max_chars * UTF8_MAX_BYTES
  return sized("VARCHAR", bytes, context)
end

---@type kdts.TypeChoice
local function series_decimal(source, context)
  local precision, scale = source.precision, source.scale or 0
  if not precision then
    local as_float = source.fits_float and limits.max_float_digits > 0
      and context.role ~= "primary_tag"
    return as_float and "FLOAT8" or sized("VARCHAR", nil, context)
  elseif scale == 0 and precision <= INT8_DIGITS then
    return "INT8"
  elseif precision <= limits.max_float_digits and context.role ~= "primary_tag" then
    return "FLOAT8"
  end
  local whole_digits = math.max(precision - scale, 1)
  return sized("VARCHAR", #"-" + whole_digits + (scale > 0 and #"." + scale or 0), context)
end

---@type kdts.TypeChoice
local function series_timestamp(source, context)
  local is_tag = context.role == "tag" or context.role == "primary_tag"
  return is_tag and "VARCHAR(40)" or timestamp(source, context)
end

---@type table<kdts.Engine, table<string, kdts.TypeChoice>>
local defaults = {}

defaults.relational = {
  bool = "BOOL",
  int = integer,
  float = float,
  decimal = function(source)
    local precision = source.precision
    return precision and ("DECIMAL(%d,%d)"):format(precision, source.scale or 0) or "DECIMAL"
  end,
  text = function(source)
    return source.max_chars and ("VARCHAR(%d)"):format(math.max(source.max_chars, 1)) or "TEXT"
  end,
  json = "TEXT",
  bytes = "BYTEA",
  date = "DATE",
  timestamp = unless_nanoseconds(timestamp),
  instant = unless_nanoseconds(timestamp),
  duration = unless_nanoseconds(function()
    return "INTERVAL"
  end),
  time = unless_nanoseconds(function(source)
    return ("TIME(%d)"):format(time_digits(source))
  end),
  uuid = "UUID",
  inet = "INET",
}

defaults.timeseries = {
  bool = "BOOL",
  int = integer,
  float = float,
  decimal = series_decimal,
  text = series_text,
  json = series_text,
  bytes = function(source, context)
    if context.role == "primary_tag" then -- which cannot be VARBYTES
      return sized("VARCHAR", source.max_bytes and #"\\x" + 2 * source.max_bytes, context)
    end
    return sized("VARBYTES", source.max_bytes, context)
  end,
  -- Timestamps end in 2970, and 9999-12-31 is a common date.
  date = function(source, context)
    return context.role == "time" and timestamp(source, context) or "VARCHAR(16)"
  end,
  timestamp = series_timestamp,
  instant = series_timestamp,
  duration = function(source)
    return source.calendar and "VARCHAR(72)" or "VARCHAR(32)"
  end,
  time = "VARCHAR(18)",
  uuid = "VARCHAR(36)",
  inet = "VARCHAR(49)",
}

return defaults
