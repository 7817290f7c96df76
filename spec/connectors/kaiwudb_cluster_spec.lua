-- Several nodes in a URL. Each node is a proxy of one server, which gives them one cluster id.
local command = require "spec.support.command"
local daemon = require "spec.support.servers.daemon"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local mock = require "spec.support.kaiwudb_mock"
local proxy = require "spec.engine.resume.proxy"
local support = require "spec.engine.resume.support"

local ROWS = 1000
local WRITE = 'INSERT INTO[^;]*"seen"'

local function address(node) return node.url:match "@([^/]+)" end

local function unused_node() return { url = ("@%s:%d"):format(daemon.HOST, daemon.free_port()) } end

local function through(database, ...)
  local addresses = {}
  for index, node in ipairs { ... } do addresses[index] = address(node) end
  local nodes = table.concat(addresses, ",")
  return { url = ("kaiwudb://root@%s/%s?tls=off"):format(nodes, database.name) }
end

describe("several nodes in a KaiwuDB URL", function()
  local source
  setup(function() source = support.source(ROWS) end)
  teardown(databases.close)

  it("each get a worker, and hold the lock", function()
    local target = databases.kaiwudb "timeseries"
    local one, two = proxy(target), proxy(target)
    local site = support.site(source, through(target, one, two), "timeseries")
    support.assert_exact(site:expect(4, site.migrate), target, ROWS)
    for _, node in ipairs { one, two } do
      assert.is_true(node:count(WRITE) > 0)
      assert.is_true(node:count "application_name = 'kdtslua #" > 0)
    end
  end)

  for engine, action in pairs { timeseries = "late", relational = "lose_answer" } do
    it("go on when the first dies in a write: " .. engine, function()
      local target = databases.kaiwudb(engine)
      local fault = { sent = WRITE, action = "hold" }
      local dying = proxy(target, fault)
      local site = support.site(source, through(target, dying, proxy(target)), engine)
      local process = site:start(site.migrate)
      assert(command.wait_until(function() return dying.fired end, 60))
      fault.go_on(action)
      dying:die()
      local result = migration.read(process:wait())
      assert.equal(4, result.status, result.stderr)
      assert.matches("without the target's node " .. address(dying), result.stderr, 1, true)
      support.assert_exact(result, target, ROWS)
    end)
  end

  it("serve as a source, past one that is down", function()
    local origin, target = databases.kaiwudb(), databases.sqlite()
    origin:run "CREATE TABLE t (id INT8 PRIMARY KEY); INSERT INTO t VALUES (1), (2)"
    local result = migration.expect(0, "kaiwudb", through(origin, unused_node(), origin), target)
    assert.matches("going on without the source's node", result.stderr)
    assert.same({ { "1" }, { "2" } }, target:rows "SELECT id FROM t ORDER BY id")
  end)

  it("are each named when none answers", function()
    local one, two = unused_node(), unused_node()
    local result = migration.expect(1, "mysql", source, through({ name = "d" }, one, two))
    assert.matches(address(one) .. ": ", result.stderr, 1, true)
    assert.matches(address(two) .. ": ", result.stderr, 1, true)
  end)

  it("are refused if they are of two clusters", function()
    local target, other = databases.kaiwudb(), mock.start()
    finally(other.stop)
    local stranger = { url = ("@%s:%d"):format(daemon.HOST, other.port) }
    local result = migration.expect(2, "mysql", source, through(target, target, stranger))
    assert.matches("different%s+clusters", result.stderr)
    assert.same({}, target:rows "SHOW TABLES")
  end)

  it("name the cluster of a stopped run by any node in common", function()
    local target = databases.kaiwudb "timeseries"
    local one = proxy(target, { sent = WRITE, action = "stall" })
    local two, three = proxy(target), proxy(target)
    local site = support.site(source, through(target, one, two), "timeseries")
    support.crash(site, one)
    site:expect(2, { "resume", "--yes", "--target", through(target, three).url })
    local resume = { "resume", "--yes", "--target", through(target, three, two).url }
    support.assert_exact(site:expect(4, resume), target, ROWS)
  end)

  it("leave a position that a catch-up finds by any of them", function()
    local clean, target = support.source(99), databases.kaiwudb()
    local one, two = proxy(target), proxy(target)
    clean:run "UPDATE r SET ts = ts + INTERVAL id DAY"
    local recipe = migration.recipe 'tables = { r = { cursor = "ts" } }'
    migration.expect(0, recipe, clean, through(target, one, two))
    local result = migration.expect(0, recipe, clean, through(target, two), "--catch-up",
      "--no-verify")
    assert.is_true(result.tables.r.read < 10)
  end)
end)
