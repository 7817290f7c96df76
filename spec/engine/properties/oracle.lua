-- Judges a migration by what each database's own client shows. It shares no code with kdtslua.
--
-- A table is { name, columns }; its first column is a whole number that tells rows apart. A column
-- is { name, family, role }, and its family says how values are selected and compared.
local assert = require "luassert"
local migration = require "spec.support.migration"

local oracle = {}

local WIDEST_SERIES_BYTES = 65534
local END_OF_SERIES_TIME = "2970-01-01 00:00:00"

function oracle.mysql_name(name) return "`" .. name:gsub("`", "``") .. "`" end
function oracle.target_name(name) return '"' .. name:gsub('"', '""') .. '"' end

local function unhex(hex)
  return (hex:gsub("^\\x", ""):gsub("%x%x", function(pair)
    return string.char(tonumber(pair, 16))
  end))
end

-- Significant digits and an exponent, so that 1.50, 01.5 and 15E-1 are equal.
local function decimal(text)
  local sign, whole, fraction, exponent = text:match "^(%-?)(%d*)%.?(%d*)[eE]?([+-]?%d*)$"
  local digits, zeros = (whole .. fraction):match "^0*(.-)(0*)$"
  local power = (tonumber(exponent) or 0) - #fraction + #zeros
  return digits == "" and "0" or ("%s%se%d"):format(sign, digits, power)
end

local function double(text)
  local bits = text:match "^bits (%x+)$"
  return bits and string.unpack(">d", unhex(bits))
    or tonumber(text:find "[eE]" and text or text .. "e0")
end

-- A short decimal may be stored as the double nearest to it.
local function number(text)
  local short = ("%.15g"):format(double(text))
  return decimal(text:find "^bits" and double(short) == double(text) and short or text)
end

local function moment(text)
  local day, clock, fraction = text:gsub("%+00:?0?0?$", ""):match "^(%S+) ?([%d:]*)%.?(%d-)0*$"
  return ("%s %s%s"):format(day, clock == "" and "00:00:00" or clock,
    fraction == "" and "" or "." .. fraction)
end

local function span(text)
  local sign, hours, rest, fraction = text:match "^(%-?)(%d+)(:%d%d:%d%d)%.?(%d-)0*$"
  return ("%s%d%s.%s"):format(sign, tonumber(hours), rest, fraction)
end

local SQLITE_NUMBER = "iif(typeof(@) = 'real', 'bits ' || hex(ieee754_to_blob(@)), @)"
local SQLITE_HEX = "iif(@ IS NULL, NULL, hex(@))"
local UTF8_HEX = "encode(convert_to(@, 'UTF8'), 'hex')"

-- What to select on each system, if not the column (@) itself, and what makes the text comparable.
local FAMILIES = {
  number = { mysql = "@ + 0", sqlite = SQLITE_NUMBER, normal = number },
  float = {
    mysql = "CAST(@ AS DOUBLE)", sqlite = SQLITE_NUMBER, postgresql = "@::FLOAT8",
    kaiwudb = "@::FLOAT8", normal = function(text) return ("%a"):format(double(text)) end,
  },
  text = {
    mysql = "HEX(CONVERT(CONCAT(@) USING utf8mb4))", sqlite = SQLITE_HEX, postgresql = UTF8_HEX,
    kaiwudb = UTF8_HEX, normal = unhex,
  },
  -- PostgreSQL's CHAR, whose padding a cast to text would drop.
  padded = {
    sqlite = SQLITE_HEX, postgresql = UTF8_HEX:gsub("@", "textin(bpcharout(@))"),
    kaiwudb = UTF8_HEX, normal = unhex,
  },
  spelt = { normal = tostring },
  bytes = { mysql = "HEX(@)", sqlite = "iif(typeof(@) = 'blob', hex(@), @)", normal = unhex },
  moment = { normal = moment },
  span = { normal = span },
}

local SETTINGS = {
  mysql = "SET time_zone = '+00:00';",
  sqlite = "",
  postgresql = "SET TIME ZONE 'UTC';",
  kaiwudb = "SET TIME ZONE 'UTC'; SET extra_float_digits = 3;",
}

---Comparable rows, by the text of their first column.
function oracle.read(database, system, definition)
  local quote, fields = system == "mysql" and oracle.mysql_name or oracle.target_name, {}
  for index, column in ipairs(definition.columns) do
    local expression = FAMILIES[column.family][system] or "@"
    fields[index] = expression:gsub("@", { ["@"] = quote(column.name) })
  end
  local rows = {}
  for _, row in ipairs(database:rows(("%s SELECT %s FROM %s;"):format(
    SETTINGS[system], table.concat(fields, ", "), quote(definition.name)))) do
    local id = row[1]
    assert.is_nil(rows[id], "a row is there twice")
    for index, column in ipairs(definition.columns) do
      row[index] = row[index] and FAMILIES[column.family].normal(row[index])
    end
    rows[id] = row
  end
  return rows
end

local function is_on_calendar(value)
  local year, month, day = value:match "^(%d+)-(%d+)-(%d+)"
  return os.date("%m%d", os.time { year = year, month = month, day = day }) == month .. day
end

---Whether that kind of target truly has no way to hold the value.
local function is_unfit(value, column, kind)
  local series, family = kind.engine == "timeseries", column.family
  if family == "moment" then
    return not is_on_calendar(value) or series and value > END_OF_SERIES_TIME
  elseif family == "text" and value:find("\0", 1, true)
    and (kind.system ~= "kaiwudb" or series and column.role) then
    return true
  end
  return series and #value > WIDEST_SERIES_BYTES
end

local function unfit_columns(definition, row, kind)
  local names = {}
  for index, column in ipairs(definition.columns) do
    names[column.name] = row[index] and is_unfit(row[index], column, kind) or nil
  end
  return names
end

local function shown(value)
  return value and ("%q (%d bytes)"):format(value:sub(1, 80), #value) or "NULL"
end

---Every source row is in the target unchanged, or cannot be and is in the reject file.
---@return integer rejected
function oracle.judge(definition, source_rows, target, kind, outcome)
  local arrived, rejects, faults = oracle.read(target, kind.system, definition), {}, {}
  for _, record in ipairs(outcome.rejected > 0 and migration.rejects(outcome) or {}) do
    rejects[record.row[definition.columns[1].name]] = record
  end
  local read, rejected = 0, 0
  local function fault(id, ...) faults[#faults + 1] = "row " .. id .. ": " .. string.format(...) end
  for id, row in pairs(source_rows) do
    local unfit, record = unfit_columns(definition, row, kind), rejects[id]
    read, rejected = read + 1, rejected + (record and 1 or 0)
    if record and not unfit[record.column] then
      fault(id, "%s was rejected without need: %s", record.column, record.reason)
    elseif (record == nil) == (arrived[id] == nil) then
      fault(id, record and "both rejected and written" or "lost")
    end
    for index, value in ipairs(arrived[id] or {}) do
      if value ~= row[index] then
        local name = definition.columns[index].name
        fault(id, "%s was %s, is %s", name, shown(row[index]), shown(value))
      end
    end
    arrived[id] = nil
  end
  assert.equal("", table.concat(faults, "\n"))
  assert.same({}, arrived)
  assert.same({ read, read - rejected, rejected, 0, 0, true }, migration.counts(outcome))
  return rejected
end

return oracle
