-- Time and memory as a copy into PostgreSQL grows. kdtslua's own verification checks these copies.
local data = require "spec.bench.data"
local databases = require "spec.support.databases"
local measure = require "spec.bench.measure"

local SERIES = { "mysql_to_ts", "--time", "ts", "--primary-tags", "device", "--tags", "site" }
local WIDE = [[CREATE TABLE wide (id INT PRIMARY KEY, body LONGTEXT)
  SELECT seq AS id, REPEAT(MD5(seq), 16384) AS body FROM seq_1_to_2000]]
local SMALL = [[CREATE TABLE t%d (id INT PRIMARY KEY, v TEXT)
  SELECT seq AS id, MD5(seq) AS v FROM seq_1_to_100;]]

local function entrant(name, recipe, source)
  return { name, function()
    return measure.kdtslua(recipe, source, databases.postgresql())
  end }
end

local function with_tables(count)
  local database, statements = databases.mysql(), {}
  for number = 1, count do
    statements[number] = SMALL:format(number)
  end
  database:run(table.concat(statements))
  return database
end

local function tenfold(what, small, large)
  local less, more = measure.race("Ten times the " .. what, { small, large }, 1)
  measure.goal("times as long", more.wall / less.wall, "at most", 12)
  return math.max(less.mib, more.mib)
end

return function(source)
  local mib = tenfold("rows", entrant("1,000,000", "mysql", source),
    entrant("10,000,000", "mysql", data.sensor(databases.mysql(), 10000000)))
  measure.goal("MiB", mib, "at most", 64)
  tenfold("tables", entrant("200", "mysql", with_tables(200)),
    entrant("2,000", "mysql", with_tables(2000)))
  tenfold("series", entrant("100,000", SERIES, data.sensor(databases.mysql(), 100000, 100000)),
    entrant("1,000,000", SERIES, data.sensor(databases.mysql(), 1000000, 1000000)))
  local wide = databases.mysql()
  wide:run(WIDE)
  local figures = measure.race("Wide rows", { entrant("2,000 of 512 KB", "mysql", wide) }, 1)
  measure.goal("MiB", figures.mib, "at most", 128)
end
