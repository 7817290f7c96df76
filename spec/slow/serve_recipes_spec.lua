local clickhouse = require "spec.support.servers.clickhouse"
local databases = require "spec.support.databases"
local hadoop = require "spec.support.servers.hadoop"
local migration = require "spec.support.migration"
local mongodb = require "spec.support.servers.mongodb"
local optional = require "spec.support.optional"
local serve = require "spec.support.serve"
local through_serve = require "spec.support.through_serve"

local SERIES = { "--table", "w", "--time", "taken", "--primary-tags", "bridge",
  "--columns", "taken TIMESTAMPTZ, kg FLOAT8, bridge INT4" }

describe("a stock recipe through kdtslua serve", function()
  local server
  setup(function() server = serve.start() end)
  teardown(function() server.stop() end)

  local function weighings(recipe, url, ...)
    through_serve(server, {
      recipe = recipe, source = { url = url }, engine = "timeseries",
      args = require("kdts.base.data").join(SERIES, { ... }),
      query = "SELECT taken, kg, bridge FROM w", rows = { "2024-01-31 08:00:00+00:00|1.5|3" },
    })
  end

  it("mongodb", function()
    if optional.skips("MongoDB", pending) then return end
    local source = mongodb.start()
    finally(function() source:stop() end)
    source:insert("w", {
      '{"taken": {"$date": "2024-01-31T08:00:00Z"}, "kg": 1.5, "bridge": 3, "other": 1}',
      '{"taken": {"$date": "2023-01-31T08:00:00Z"}, "kg": 2.5, "bridge": 3}',
    })
    weighings("mongodb", source.url, "--from", "2024-01-01")
  end)

  it("clickhouse", function()
    local source = clickhouse.start()
    finally(function() source:stop() end)
    source:run("CREATE TABLE w (taken DateTime('UTC'), kg Float64, bridge Int32) ENGINE = Log",
      "INSERT INTO w VALUES ('2024-01-31 08:00:00', 1.5, 3), ('2024-01-31 08:00:00', 2.5, 4)")
    weighings("clickhouse", source:url(), "--where", "bridge = 3")

    local target = databases.sqlite()
    migration.expect(0, migration.recipe [[tables = { sums = {
      read = { sql = "SELECT count() AS n, sum(kg) AS kg FROM w" } } }]],
      { url = source:url() }, target)
    assert.same({ { "2", "4.0" } }, target:rows "SELECT n, kg FROM sums")
  end)

  it("hdfs", function()
    if optional.skips("Hadoop", pending) then return end
    local source = hadoop.start()
    finally(source.stop)
    source.put("/lake/w.csv", "2024-01-31 08:00:00,1.5,3\n")
    weighings("hdfs", ("hdfs://%s@%s:%d/lake/w.csv"):format(hadoop.USER, source.host, source.port),
      "--no-header", "--kdts-timezone", "UTC")
  end)
end)
