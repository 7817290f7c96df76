-- Tables at the limits of KaiwuDB's time-series engine.
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local round_trip = require "spec.engine.properties.round_trip"

local ID = { name = "id", family = "number" }
local AT = { name = "at", family = "moment", role = "time" }
local SERIES = { name = "series", family = "number", role = "primary_tag" }

local function defined(name, columns, sql)
  return { name = name, title = name, columns = columns, sql = sql }
end

local function wide()
  local columns, lines = { ID, AT, SERIES }, {}
  for index = 1, 400 do
    columns[#columns + 1] =
      { name = "c" .. index, family = "number", role = index < 128 and "tag" or nil }
    lines[index] = ("IF(seq %% 7 = %d, NULL, seq * %d) AS c%d"):format(index % 7, index, index)
  end
  return defined("most_tags", columns, ([[CREATE TABLE most_tags SELECT seq AS id, seq AS series,
    TIMESTAMP '2024-01-01 00:00:00' AS at, %s FROM seq_1_to_9]]):format(table.concat(lines, ", ")))
end

local function text_key(name) return { name = name, family = "text", role = "primary_tag" } end

local ALIKE = defined("alike", { ID, AT, text_key "a", text_key "b" }, [[
CREATE TABLE alike (id INT AUTO_INCREMENT PRIMARY KEY, at DATETIME DEFAULT '2024-01-01',
  a VARCHAR(200), b VARCHAR(2));
INSERT INTO alike (a, b) VALUES ('a', 'bc'), ('ab', 'c'), ('', ''), ('', 'a'), ('a', ''), ('A', ''),
  ('a ', ''), (' ', ''), ('á', ''), (REPEAT('x', 127), ''), (REPEAT('x', 128), ''),
  (CONCAT(REPEAT('x', 127), 'y'), ''), (REPEAT('🌡', 32), '🌡🌡')]])

local TIMES = defined("times", { ID, AT, SERIES }, [[
CREATE TABLE times (id INT AUTO_INCREMENT PRIMARY KEY, at DATETIME(6), series INT DEFAULT 0);
INSERT INTO times (at) VALUES ('0001-01-01'), ('1969-12-31 23:59:59.999999'), ('1970-01-01'),
  ('1970-01-01 00:00:00.000001'), ('2969-12-31 23:59:59.999999'), ('2970-01-01')]])

describe("the most tags, series that look alike and the first and last times", function()
  local tables = { wide(), ALIKE, TIMES }
  round_trip.describe({ it = it, lazy_setup = lazy_setup }, databases.mysql, tables)
end)

describe("a tag that KaiwuDB would take and then garble", function()
  for type, bytes in pairs { TEXT = 65533, BLOB = 65534 } do
    it(("stops the plan: %s of %d bytes"):format(type, bytes), function()
      local source = databases.mysql()
      source:run(([[CREATE TABLE t (at DATETIME, series INT, v INT, manual %s);
        INSERT INTO t VALUES ('2024-01-01', 1, 1, REPEAT('x', %d))]]):format(type, bytes))
      local result = migration.expect(3, "mysql_to_ts", source, databases.kaiwudb "timeseries",
        "--time", "at", "--primary-tags", "series", "--tags", "manual")
      assert.matches("manual.*" .. bytes - 1, (result.stderr:gsub(",", "")))
    end)
  end
end)
