local command = require "spec.support.command"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"
local serve = require "spec.support.serve"

describe("the sequence of a table that exists #kaiwudb", function()
  local source, target
  before_each(function()
    source, target = databases.mysql(), databases.kaiwudb "relational"
    source:run "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (40)"
    target:run "CREATE SEQUENCE numbers"
    target:run "CREATE TABLE t (id INT8 PRIMARY KEY DEFAULT nextval('numbers'))"
  end)

  local function assert_advanced()
    assert.same({ { "41" } }, target:rows "SELECT nextval('numbers')")
  end

  it("is advanced by a run through kdtslua serve", function()
    local server = serve.start()
    finally(server.stop)
    migration.expect(0, "mysql", source, target, "--mode", "data", "--via", "kdts", "--kdts",
      server.url)
    assert_advanced()
  end)

  it("is advanced by a shard", function()
    local plan = scratch.folder() .. "/plan.json"
    migration.expect(0, { "plan", "mysql" }, source, target, "--mode", "data", "-o", plan)
    local shard = command.kdtslua { "apply", plan, "--shard", "0/1", "--yes" }
    assert.equal(0, shard.status, shard.stderr)
    assert_advanced()
  end)
end)
