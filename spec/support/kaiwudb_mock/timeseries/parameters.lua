-- What a parameter becomes in a time-series column. KaiwuDB encodes it by its declared type and
-- copies those bytes into the column, whatever the column's type.
local fault = require "spec.support.kaiwudb_mock.fault"
local storage = require "spec.support.kaiwudb_mock.storage"
local time = require "spec.support.kaiwudb_mock.time"
local values = require "spec.support.kaiwudb_mock.timeseries.values"

local LAYOUTS = { [16] = "i1", [21] = "i2", [23] = "i4", [20] = "i8", [700] = "f", [701] = "d" }
local TIMESTAMPS = { [1114] = true, [1184] = true }
local TEXT = 25
local MILLISECONDS_TO_2000 = 946684800000

-- Milliseconds, whatever the precision of the column.
local function milliseconds(parameter)
  if parameter.binary then
    return string.unpack(">i8", parameter.value) // 1000 + MILLISECONDS_TO_2000
  end
  local seconds, nanoseconds, offset = time.parse(parameter.value)
  fault.unless(seconds, "22007", 'could not parse "%s" as a timestamp', parameter.value)
  return (seconds - offset) * 1000 + (nanoseconds + 500000) // 1000000
end

local function encoded(parameter, oid)
  if TIMESTAMPS[oid] then
    return string.pack("<i8", milliseconds(parameter))
  elseif not LAYOUTS[oid] then
    return parameter.value
  elseif parameter.binary then
    return parameter.value:reverse()
  end
  local number = tonumber(parameter.value) or fault.unmodelled("the parameter " .. parameter.value)
  return string.pack("<" .. LAYOUTS[oid], number)
end

return function(column, parameter)
  if not parameter.value then
    return values.stored(column, "null")
  end
  local type = column.type
  local oid = parameter.oid == 0 and type.oid or parameter.oid
  local bytes = encoded(parameter, oid)
  if type.family == "text" or type.family == "bytes" then
    local length = type.base:find("^N") and utf8.len(bytes) or #bytes
    local fits = oid == TEXT or length <= (type.width or length)
    fault.unless(fits, "22001", "value too long for type %s (column %s)", type.name, column.name)
    return type.family == "text" and values.text(column, bytes) or storage.bytes(bytes)
  end
  local number = string.unpack("<" .. (LAYOUTS[type.oid] or "i8"), bytes .. ("\0"):rep(8))
  if type.family == "timestamp" then
    return time.stored(number, type.digits)
  elseif type.family == "float" then
    local message = "float out of range for type float (column %s)"
    fault.unless(math.abs(number) ~= math.huge, "22003", message, column.name)
    return values.float(column, number)
  end
  return "'" .. number .. "'"
end
