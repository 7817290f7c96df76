-- Several nodes in a URL. Each node is a proxy of one server, which gives them one cluster id.
local command = require "spec.support.command"
local core = require "kdts.core"
local daemon = require "spec.support.servers.daemon"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local mock = require "spec.support.kaiwudb_mock"
local proxy = require "spec.engine.resume.proxy"
local sessions = require "kdts.engine.copy.sessions"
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

  it("go on when one fails a write because it has lost another", function()
    local target = databases.kaiwudb "timeseries"
    local node = proxy(target, { sent = WRITE, action = "refuse", code = "XXUUU",
      message = "insert failed, reason:nodeID 2 insert failed, fail reason: failed to send RPC" })
    local site = support.site(source, node, "timeseries")
    support.assert_exact(site:expect(4, site.migrate), target, ROWS)
    assert.is_true(node.fired)
  end)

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

describe("a chunk in doubt, while a node does not answer", function()
  -- As KWDB 3.2.1 lists a node that was killed, and one that was paused.
  local ENDED = "-- failed to dial into node 3 (UNAVAILABLE): dial tcp: connect: connection refused"
  local SILENT = '-- failed to dial into node 3 (UNAVAILABLE): operation "dial node" timed out'

  local function take_over(listed, rule)
    local clock, now, sleep = 0, core.system.now, core.system.sleep
    function core.system.now() return clock end
    function core.system.sleep(seconds) clock = clock + seconds end
    local ok, err = pcall(sessions.take_over, {
      in_doubt = true, table = 1, index = 1,
      run = { plan = { target = { scheme = "kaiwudb" } }, lineage = function() return "run" end },
      target = {
        endpoint = { scheme = "kaiwudb" },
        dialect = { quote_text = tostring },
        query = function() return { { active_queries = listed } } end,
        dedup_rule = function() return rule end,
      },
    })
    core.system.now, core.system.sleep = now, sleep
    return ok and math.floor(clock) or err.message
  end

  it("waits for what that node may have passed on", function()
    assert.equal(0, take_over("", "override"))
    assert.equal(10, take_over(SILENT, "override"))
    assert.equal(10, take_over(ENDED, "keep.experimental"))
  end)

  it("is not sent again if the node may wake and double its rows", function()
    assert.matches("could double", take_over(SILENT, "keep.experimental"))
  end)
end)
