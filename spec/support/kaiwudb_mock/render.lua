-- Turns PostgreSQL's results into KaiwuDB's: its type OIDs and its spelling of values.
local catalog = require "spec.support.kaiwudb_mock.catalog"
local fault = require "spec.support.kaiwudb_mock.fault"
local storage = require "spec.support.kaiwudb_mock.storage"
local time = require "spec.support.kaiwudb_mock.time"
local types = require "spec.support.kaiwudb_mock.types"

local render = {}

local INT8, INT4, JSON, FLOAT4, FLOAT8, FLOAT8_ARRAY = 20, 23, 114, 700, 701, 1022
local TIME, TIMESTAMPTZ, TIMETZ, DECIMAL, JSONB = 1083, 1184, 1266, 1700, 3802
local NANOSECONDS = time.NANOSECOND_OID
local NON_FINITE = { NaN = "NaN", Infinity = "+Inf", ["-Infinity"] = "-Inf" }
local MICROSECONDS_TO_2000 = 946684800000000

-- Go's shortest form takes an exponent from seven whole digits on.
local function shortest_float(text)
  local sign, first, whole, fraction = text:match("^(-?)(%d)(%d%d%d%d%d%d+)%.?(%d*)$")
  if not sign then
    return NON_FINITE[text] or text
  end
  local mantissa = (first .. "." .. whole .. fraction):gsub("%.?0*$", "")
  return ("%s%se+%02d"):format(sign, mantissa, #whole)
end

-- A decimal has an exponent if that is positive or if the value is below 1E-6.
function render.decimal(text)
  local sign, whole, fraction, power = text:match("^(-?)(%d+)%.?(%d*)[eE]?([+-]?%d*)$")
  if not sign then
    return text
  end
  local digits = (whole .. fraction):match("^0*(%d+)$")
  local exponent = (tonumber(power) or 0) - #fraction
  local magnitude = exponent + #digits - 1
  if exponent > 0 or magnitude < -6 then
    return ("%s%sE%+d"):format(sign, digits:gsub("^(.)(.+)", "%1.%2"), magnitude)
  end
  digits = ("0"):rep(-magnitude) .. digits
  local point = #digits + exponent
  return sign .. digits:sub(1, point) .. (exponent < 0 and "." or "") .. digits:sub(point + 1)
end

local as_text = { [DECIMAL] = render.decimal }

as_text[FLOAT4] = function(text)
  return NON_FINITE[text] and text or ("%f"):format(string.unpack("f", string.pack("f", text)))
end

as_text[FLOAT8] = function(text, _, session)
  local extra = tonumber(session.settings.extra_float_digits)
  if extra >= 3 or NON_FINITE[text] or text == "-0" then
    return shortest_float(text)
  end
  return ("%." .. 15 + extra .. "g"):format(text)
end

as_text[FLOAT8_ARRAY] = function(text)
  return (
    text:gsub(
      "[^{,}]+",
      function(element) return (shortest_float(element):gsub("^-?%d+$", "%0.0")) end
    )
  )
end

as_text[TIME] = function(text) return (text:gsub("^24", "00")) end

as_text[TIMESTAMPTZ] = function(text) return (text:gsub("%+00", "+00:00")) end

as_text[TIMETZ] = function() fault.unmodelled("TIMETZ results without a cast to STRING") end

as_text[NANOSECONDS] = function(text, column)
  local offset = column.type.oid == TIMESTAMPTZ and "+00:00" or ""
  return time.format(time.stored_nanoseconds(text), 9) .. offset
end

local function float_bits(format, not_a_number)
  return function(text)
    local number = tonumber((text:gsub("Infinity", "1e999"):gsub("^-0$", "-0.0")))
    return number and string.pack(format, number) or not_a_number
  end
end

local as_binary = {
  [FLOAT4] = float_bits(">f", "\x7f\xc0\0\0"),
  [FLOAT8] = float_bits(">d", "\x7f\xf8\0\0\0\0\0\1"),
  [NANOSECONDS] = function(text)
    return string.pack(">i8", (time.stored_nanoseconds(text) + 500) // 1000 - MICROSECONDS_TO_2000)
  end,
}

local RENUMBERED = { [JSON] = JSONB, [NANOSECONDS] = TIMESTAMPTZ }
-- A bare integer is an INT8. kwdb_retention calls its lifetime an INT4, yet gives larger values.
local RENUMBERED_BY_NAME = { ["?column?"] = { [INT4] = INT8 }, lifetime = { [INT8] = INT4 } }

-- The name and KaiwuDB's type of each column in a reply from storage.
function render.columns(reply)
  local columns = {}
  for index, field in ipairs(reply.columns) do
    local origin = catalog.by_oid[field.table_oid]
    local declared = origin and origin.columns or catalog.series_tags[field.table_oid] or {}
    local type = declared[field.position] and declared[field.position].type
    if not (type and type.oid) then
      local by_name = RENUMBERED_BY_NAME[field.name] or {}
      type = types.from_oid(by_name[field.oid] or RENUMBERED[field.oid] or field.oid)
    end
    columns[index] = { name = storage.original_name(field.name), type = type, nullable = true }
  end
  return columns
end

-- Respells the reply's rows in place, and returns its columns.
function render.result(session, reply, binary)
  local columns = render.columns(reply)
  for index, column in ipairs(columns) do
    local oid = reply.columns[index].oid
    local spell = as_text[oid] or storage.original_text
    if binary then
      spell = as_binary[oid] or fault.unmodelled("binary results of type " .. column.type.name)
    end
    for _, row in ipairs(reply.rows) do
      row[index] = row[index] and spell(row[index], column, session)
    end
  end
  return columns
end

return render
