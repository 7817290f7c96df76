local databases = require "spec.support.databases"
local influxdb = require "spec.support.servers.influxdb"
local scratch = require "spec.support.scratch"
local serve = require "spec.support.serve"
local through_serve = require "spec.support.through_serve"
local uv = require "luv"
local vsftpd = require "spec.support.servers.vsftpd"

local ROWS = [[INSERT INTO readings VALUES
  (1, '2024-01-01 00:00:00.125', 7, 0.5, 'o''clock, 水'), (2, '2024-01-02 00:00:00', 8, NULL, NULL)]]
local TABLE = [[CREATE TABLE readings (id INT PRIMARY KEY, taken %s NOT NULL, device INT NOT NULL,
  level %s, note VARCHAR(20));]]
local QUERY = "SELECT id, device, level, note FROM readings"
local EXPECTED = { "1|7|0.5|o'clock, 水", "2|8|NULL|NULL" }
local ROLES = { "--table", "readings", "--time", "taken", "--primary-tags", "device" }

describe("a stock recipe through kdtslua serve", function()
  local server
  setup(function() server = serve.start() end)
  teardown(function() server.stop() end)

  local function filled(database, time, float)
    database:run(TABLE:format(time, float))
    database:run(ROWS)
    return database
  end

  it("mysql", function()
    through_serve(server, {
      recipe = "mysql", source = filled(databases.mysql(), "DATETIME(3)", "DOUBLE"),
      engine = "relational", query = QUERY .. " WHERE taken > '2024-01-01 00:00:00.124'",
      rows = EXPECTED,
    })
  end)

  it("mysql_to_ts", function()
    through_serve(server, {
      recipe = "mysql_to_ts", source = filled(databases.mysql(), "DATETIME(3)", "DOUBLE"),
      engine = "timeseries", args = ROLES, query = QUERY, rows = EXPECTED,
    })
  end)

  it("postgresql", function()
    through_serve(server, {
      recipe = "postgresql", source = filled(databases.postgresql(), "TIMESTAMPTZ(3)", "FLOAT8"),
      engine = "relational", args = { "--where", "device = 7", "--split-by", "id" }, query = QUERY,
      rows = { EXPECTED[1] },
    })
  end)

  it("kaiwudb", function()
    through_serve(server, {
      recipe = "kaiwudb", source = filled(databases.kaiwudb(), "TIMESTAMPTZ(3)", "FLOAT8"),
      engine = "relational", query = QUERY, rows = EXPECTED,
      args = { "--table", "readings", "--columns",
        "id INT4, taken TIMESTAMPTZ(3), device INT4, level FLOAT8, note VARCHAR(20)" },
    })
  end)

  it("influx", function()
    through_serve(server, {
      recipe = "influx", engine = "timeseries",
      source = influxdb.database("tide,buoy=a level=0.5,n=3i 1704067200125000000\n"
        .. "tide,buoy=b level=2.5 1704067300000000000\ntide,buoy=c level=9 1904067300000000000"),
      args = { "--from", "2024-01-01", "--to", "2024-01-02" },
      query = "SELECT buoy, level, n FROM tide", rows = { "a|0.5|3", "b|2.5|NULL" },
    })
  end)

  it("ftp", function()
    local files, path = vsftpd.start {}, scratch.file("w.csv",
      'When,Kg,Bridge\n31/01/2024 08:00,1.5,3\n01/02/2024 09:30,"2.25",4\n')
    finally(function() files:stop() end)
    assert(uv.fs_chmod(path:match "^(.*)/", tonumber("755", 8)))
    local url = ("ftp://anonymous:%s@%s:%d%s"):format(vsftpd.PASSWORD, files.host, files.port, path)
    through_serve(server, {
      recipe = "ftp", source = { url = url }, engine = "timeseries",
      args = { "--table", "weighings", "--time", "taken", "--primary-tags", "bridge", "--header",
        "--columns", "taken TIMESTAMPTZ, kg FLOAT8, bridge INT4",
        "--time-format", "%d/%m/%Y %H:%M", "--kdts-timezone", "UTC" },
      query = "SELECT taken, kg, bridge FROM weighings",
      rows = { "2024-01-31 08:00:00+00:00|1.5|3", "2024-02-01 09:30:00+00:00|2.25|4" },
    })
  end)
end)
