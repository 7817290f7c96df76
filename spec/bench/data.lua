-- The benchmark's tables, and the check that every copy must pass.
local command = require "spec.support.command"
local scratch = require "spec.support.scratch"

local data = {}

data.POSTGRESQL_TABLE = [[CREATE TABLE sensor (id INT8 PRIMARY KEY, ts TIMESTAMP(3) NOT NULL,
  device VARCHAR(16) NOT NULL, site VARCHAR(16) NOT NULL, status INT4 NOT NULL,
  temp FLOAT8 NOT NULL, hum FLOAT8 NOT NULL, press FLOAT8 NOT NULL, volt FLOAT8 NOT NULL,
  energy NUMERIC(12,3) NOT NULL, note TEXT)]]

local SENSOR = [[
CREATE TABLE sensor (
  id BIGINT NOT NULL PRIMARY KEY, ts DATETIME(3) NOT NULL,
  device VARCHAR(16) NOT NULL, site VARCHAR(16) NOT NULL, status INT NOT NULL,
  temp DOUBLE NOT NULL, hum DOUBLE NOT NULL, press DOUBLE NOT NULL, volt DOUBLE NOT NULL,
  energy DECIMAL(12,3) NOT NULL, note TEXT NULL);
INSERT INTO sensor SELECT seq, TIMESTAMP'2024-01-01 00:00:00' + INTERVAL seq*137000 MICROSECOND,
  CONCAT('dev-', LPAD(seq % {series}, {digits}, '0')),
  CONCAT('site-', LPAD(seq % {series} % 20, 2, '0')),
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

local EXPORT = [[mariadb --no-defaults --quick -BN -h "$1" -P "$2" -u root "$3" -e "$4" >"$5"]]

---A file of a MariaDB query's rows, tab-separated, with the word NULL for NULL.
function data.export(database, sql)
  local path = scratch.folder() .. "/rows.tsv"
  command.check { "sh", "-c", EXPORT, "sh", database.host, database.port, database.name, sql, path }
  return path
end

local SMALL = [[CREATE TABLE t%d (id INT PRIMARY KEY, v VARCHAR(32) NOT NULL, KEY by_v_%d (v))
  SELECT seq + %d AS id, MD5(seq) AS v FROM seq_1_to_100;]]

---Tables t1, t2, ... of 100 rows, with an index each.
function data.indexed_tables(database, count)
  local statements = {}
  for number = 1, count do statements[number] = SMALL:format(number, number, 100 * number) end
  database:run(table.concat(statements))
  return database
end

local INDEXED = [[SELECT count(*) FROM information_schema.statistics
  WHERE column_name = 'v' AND seq_in_index = 1]]

---Compares every row, and counts the copy's indexes.
function data.check_indexed_tables(source, copy, count)
  local selects = {}
  for number = 1, count do
    selects[number] = ("SELECT %d, id, v FROM t%d"):format(number, number)
  end
  local function all_rows(database)
    local rows = database:rows(table.concat(selects, " UNION ALL "))
    for index, row in ipairs(rows) do rows[index] = table.concat(row, " ") end
    table.sort(rows)
    return table.concat(rows, "\n")
  end
  assert(all_rows(copy) == all_rows(source), "the copy's rows differ")
  assert(tonumber(copy:rows(INDEXED)[1][1]) == count, "the copy lacks indexes")
end

-- Integer sums, which do not depend on order. The floats count to six decimal places.
local SUMS = [[SELECT count(*), sum(id), sum(status), count(note), sum(length(note)),
  sum(length(device) + length(site)), sum(CAST(floor((temp + hum + press + volt) * 1e6) AS %s)),
  sum(CAST(round(energy * 1000) AS %s)), sum(%s %% 86400000) FROM sensor]]
local EPOCH_MS = {
  mysql = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', ts) DIV 1000",
  postgresql = "CAST(round(extract(epoch FROM ts) * 1000) AS INT8)",
  kaiwudb = "(CAST(floor(extract(epoch FROM ts)) AS INT8) * 1000"
    .. " + CAST(round(extract(millisecond FROM ts)) AS INT8) % 1000)",
  sqlite = "(unixepoch(ts) * 1000 + substr(strftime('%f', ts), 4))",
}

local function sums(database)
  local scheme = database.url:match "^%a+"
  local integer = scheme == "mysql" and "SIGNED" or "INT8"
  local sql = SUMS:format(integer, integer, EPOCH_MS[scheme])
  return table.concat(database:rows(sql)[1], " ")
end

function data.check(source, copy)
  source.sums = source.sums or sums(source)
  local found = sums(copy)
  assert(found == source.sums, ("the copy differs: %s, not %s"):format(found, source.sums))
end

return data
