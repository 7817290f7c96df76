-- Timestamps as counts of 10^-digits seconds since 1970.
local time = {}

time.UNITS_PER_SECOND = { [3] = 1000, [6] = 1000000, [9] = 1000000000 }

local function days_since_1970(year, month, day)
  if month <= 2 then
    year, month = year - 1, month + 12
  end
  local leap_days = year // 4 - year // 100 + year // 400
  return 365 * year + leap_days + (153 * (month - 3) + 2) // 5 + day - 719469
end

local function offset_seconds(zone)
  local sign, hours, minutes = zone:match("^([+-])(%d%d?):?(%d?%d?)$")
  if sign then
    return (sign .. "1") * (hours * 3600 + (tonumber(minutes) or 0) * 60)
  end
  return (zone == "" or zone == "Z") and 0 or nil
end

-- Returns the wall clock's seconds, its nanoseconds and the offset in seconds, or nil.
function time.parse(text)
  local year, month, day, rest = text:match("^(%d%d%d%d)-(%d%d)-(%d%d)(.*)$")
  local hour, minute, second, fraction, zone = (rest == "" and " 00:00:00" or rest or ""):match(
    "^[ T](%d%d):(%d%d):(%d%d)%.?(%d*)(.*)$"
  )
  local offset = zone and offset_seconds(zone)
  if not offset then
    return nil
  end
  local days = days_since_1970(tonumber(year), tonumber(month), tonumber(day))
  local seconds = days * 86400 + hour * 3600 + minute * 60 + second
  if os.date("!%m-%d", seconds) ~= month .. "-" .. day then
    return nil
  end
  return seconds, tonumber((fraction .. "000000000"):sub(1, 9)), offset
end

function time.format(count, digits)
  local units = time.UNITS_PER_SECOND[digits]
  local year, rest = os.date("!%Y-%m-%d %H:%M:%S", count // units):match("^(%d+)(.*)$")
  local fraction = ("%09d"):format(count % units * (1000000000 // units)):match("^(.-)0*$")
  return ("%04d%s%s%s"):format(year, rest, fraction == "" and "" or ".", fraction)
end

-- PostgreSQL has no nanoseconds. Its pg_lsn, a 64-bit count that sorts, holds them, and tells
-- them from every other type even in the result of min() or max().
time.NANOSECOND_TYPE, time.NANOSECOND_OID = "pg_lsn", 3220

function time.stored(count, digits)
  if digits == 9 then
    return ("'%X/%X'"):format(count >> 32, count & 0xFFFFFFFF)
  end
  return "'" .. time.format(count, digits):gsub("^0000(.*)", "0001%1 BC") .. "'"
end

function time.stored_nanoseconds(text)
  local high, low = text:match("(%x+)/(%x+)")
  return tonumber(high, 16) << 32 | tonumber(low, 16)
end

return time
