-- The benchmark's tables, and the check that every copy must pass.
local data = {}

data.COLUMNS = "id, ts, device, site, status, temp, hum, press, volt, energy, note"

local SENSOR = [[
CREATE TABLE sensor (
  id BIGINT NOT NULL PRIMARY KEY, ts DATETIME(3) NOT NULL,
  device VARCHAR(16) NOT NULL, site VARCHAR(16) NOT NULL, status INT NOT NULL,
  temp DOUBLE NOT NULL, hum DOUBLE NOT NULL, press DOUBLE NOT NULL, volt DOUBLE NOT NULL,
  energy DECIMAL(12,3) NOT NULL, note TEXT NULL);
INSERT INTO sensor SELECT seq, TIMESTAMP'2024-01-01 00:00:00' + INTERVAL seq*137000 MICROSECOND,
  CONCAT('dev-', LPAD(seq % {series}, {digits}, '0')), CONCAT('site-', LPAD(seq % 20, 2, '0')),
  seq % 7, 20+10*SIN(seq), 50+30*COS(seq), 1000+20*SIN(seq*3), 230+5*COS(seq*7),
  (seq*7919 % 100000000)/1000, IF(seq % 5 = 0, NULL, SHA1(seq)) FROM seq_1_to_{rows};
ANALYZE TABLE sensor]]

---Readings from `series` devices, 1,000 by default; 168 bytes a row as text.
function data.sensor(database, rows, series)
  series = series or 1000
  database:run "SET GLOBAL innodb_buffer_pool_size = 1073741824"
  local sizes = { rows = rows, series = series, digits = #tostring(series) }
  database:run((SENSOR:gsub("{(%a+)}", sizes)))
  return database
end

-- Integer sums, which do not depend on order. The floats count to six decimal places.
local SUMS = [[SELECT count(*), sum(id), sum(status), count(note), sum(length(note)),
  sum(length(device) + length(site)), sum(CAST(floor((temp + hum + press + volt) * 1e6) AS %s)),
  sum(CAST(round(energy * 1000) AS %s)) FROM sensor]]

local function sums(database)
  local integer = database.url:find "^mysql" and "SIGNED" or "INT8"
  return table.concat(database:rows(SUMS:format(integer, integer))[1], " ")
end

function data.check(source, copy)
  source.sums = source.sums or sums(source)
  local found = sums(copy)
  assert(found == source.sums, ("the copy differs: %s, not %s"):format(found, source.sums))
end

return data
