-- What a literal becomes in a time-series column, as a literal for PostgreSQL.
local fault = require "spec.support.kaiwudb_mock.fault"
local sql = require "spec.support.kaiwudb_mock.sql"
local storage = require "spec.support.kaiwudb_mock.storage"
local time = require "spec.support.kaiwudb_mock.time"

local values = {}

local FLOAT4_OVERFLOW = 0x1.ffffffp127
local YEAR_0_S, YEAR_2262_S, YEAR_2970_S = -62167219200, 9214646400, 31556995200
local BITS = { ["true"] = "1", ["false"] = "0" }
local BOOLEANS = sql.set "true false 0 1 't' 'f' 'true' 'false'"
local NON_FINITE = { nan = "'NaN'", inf = "'Infinity'", infinity = "'Infinity'" }

local function unresolved(column, token)
  local message = 'could not resolve "%s" as %s type (column %s)'
  fault.raise("42804", message, sql.text(token) or token, column.type.name, column.name)
end

local function out_of_range(sqlstate, what, column, text)
  local message = '%s "%s" out of range for type %s (column %s)'
  fault.raise(sqlstate, message, what, text, column.type.name, column.name)
end

local function check_width(column, text, length)
  if length > (column.type.width or 1023) then
    local message = "value '%s' too long for type %s (column %s)"
    fault.raise("22001", message, text, column.type.name, column.name)
  end
end

-- The server takes the very longest tags, and gives back nothing or other bytes.
local function unless_garbled(column, text)
  local most = column.type.family == "bytes" and 65533 or 65532
  return column.role == "tag" and #text > most and "" or text
end

function values.float(column, number)
  if number ~= number then
    return NON_FINITE.nan
  elseif math.abs(number) >= (column.type.base == "FLOAT4" and FLOAT4_OVERFLOW or math.huge) then
    return number > 0 and "'Infinity'" or "'-Infinity'"
  elseif column.type.base == "FLOAT4" then
    number = string.unpack("f", string.pack("f", number))
  end
  return ("'%.17g'"):format(number)
end

-- Only VARCHAR and NVARCHAR columns hold NUL; other text ends there.
function values.text(column, text)
  if column.role == "tag" or not column.type.base:find("VARCHAR") then
    text = text:match("^[^\0]*")
  end
  return storage.text(text)
end

local convert = {}

function convert.bool(column, token)
  return BOOLEANS[token] and "'" .. (sql.text(token) or token) .. "'" or unresolved(column, token)
end

function convert.int(column, token)
  local digits = BITS[token] or token:match("^-?%d+$") or unresolved(column, token)
  local number, max = tonumber(digits), math.maxinteger >> (64 - column.type.bits)
  if math.type(number) ~= "integer" or number > max or number < -max - 1 then
    out_of_range("22003", "integer", column, token)
  end
  return tostring(number)
end

function convert.float(column, token)
  if NON_FINITE[token] then
    return NON_FINITE[token]
  end
  local number = token:find("^[-.%d]") and tonumber(token == "-0" and "-0.0" or token)
  return values.float(column, number or unresolved(column, token))
end

function convert.text(column, token)
  local text = sql.text(token) or unresolved(column, token)
  check_width(column, text, column.type.base:find("^N") and utf8.len(text) or #text)
  text = unless_garbled(column, text)
  return values.text(column, text)
end

function convert.bytes(column, token)
  local text, is_bytes = sql.text(token)
  check_width(column, text or unresolved(column, token), #text)
  if token == "b''" then
    return "NULL"
  end
  text = unless_garbled(column, text)
  return storage.bytes(not is_bytes and text:find("^\\x") and sql.unhex(text:sub(3)) or text)
end

-- Text is rounded to the column's precision. Only a TIMESTAMPTZ heeds the offset.
local function count_in_text(column, token, units)
  local seconds, nanoseconds, offset = time.parse(sql.text(token) or "")
  if not seconds then
    unresolved(column, token)
  end
  local step = 1000000000 // units
  seconds = column.type.base == "TIMESTAMPTZ" and seconds - offset or seconds
  local fits = math.abs(seconds) < math.maxinteger // units
  return fits and seconds * units + (nanoseconds + step // 2) // step or math.huge
end

function convert.timestamp(column, token)
  local digits = column.type.digits
  local units = time.UNITS_PER_SECOND[digits]
  local count = token:find("^-?%d+$") and tonumber(token)
    or token == "now" and os.time() * units
    or count_in_text(column, token, units)
  local first_s, last_s = digits == 9 and 0 or YEAR_0_S, digits == 9 and YEAR_2262_S or YEAR_2970_S
  if count < first_s * units or count > last_s * units then
    out_of_range("22026", "value", column, sql.text(token) or token)
  end
  return time.stored(count, digits)
end

function values.stored(column, token)
  if token ~= "null" then
    return convert[column.type.family](column, token)
  end
  local message = 'null value in column "%s" violates not-null constraint'
  return fault.unless(column.nullable, "23502", message, column.name) and "NULL"
end

return values
