local clickhouse = require "spec.support.servers.clickhouse"
local data = require "kdts.base.data"
local exchanges = require "spec.server.exchanges"
local mongodb = require "spec.support.servers.mongodb"
local optional = require "spec.support.optional"

local function listed_and_previewed(source)
  assert.equal("SUCCEED", exchanges.call("validate", source))
  assert.is_true(data.set(assert(exchanges.call("databases", source)))[source.dbName])
  return assert(exchanges.call("preview", {
    sourceDb = assert(exchanges.call("metadata", { source = source })),
    target = exchanges.get("validate_target").request,
  })).table.t
end

describe("a source that KDTS cannot describe", function()
  it("is described here: ClickHouse", function()
    local server = clickhouse.start()
    finally(function() server:stop() end)
    server:run "CREATE TABLE t (n UInt64) ENGINE = Memory"
    local login = { name = "default", user = "default", password = clickhouse.PASSWORD }
    local source = exchanges.datasource("CLICKHOUSE", data.overlay(server, login))
    assert.matches('"n" DECIMAL(20,0) NOT NULL', listed_and_previewed(source), 1, true)
  end)

  it("is described here: MongoDB", function()
    if optional.skips("MongoDB", pending) then return end
    local server = mongodb.start()
    finally(function() server:stop() end)
    server:insert("t", { '{"_id": 1, "level": 1.5}' })
    local login = { name = "plant", user = "mover", password = mongodb.PASSWORD }
    local source = exchanges.datasource("MONGODB", data.overlay(server, login), "TIMESERIES")
    assert.matches('"level" FLOAT8', listed_and_previewed(source), 1, true)
  end)
end)
