-- Two writers on one time-series table.
local command = require "spec.support.command"
local databases = require "spec.support.databases"
local lock = require "kdts.engine.lock"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"
local serve = require "spec.support.serve"
local uv = require "luv"

describe("a run that appends to a time-series table", function()
  local source

  setup(function()
    source = databases.mysql()
    source:run [[CREATE TABLE a (ts DATETIME NOT NULL, v INT, id INT NOT NULL);
      CREATE TABLE b LIKE a; INSERT INTO a VALUES ('2024-01-01', 1, 7);
      INSERT INTO b VALUES ('2024-01-01', 2, 7)]]
  end)

  local function recipe(from, into, hooks)
    return migration.recipe(([[engine = "timeseries", if_exists = "append", source_timezone = "UTC",
      tables = { %s = { name = %q, time = "ts", primary_tags = { "id" } } }, hooks = { %s }]])
      :format(from, into, hooks or ""))
  end

  local function start(target, ...)
    return command.start(migration.arguments(recipe(...), source, target, "--yes"))
  end

  ---A run that has looked at the target and stops before it writes, and what lets it go on.
  local function start_held(target, meanwhile, into)
    local folder = scratch.folder()
    local held = start(target, "a", into or "t", ([[after_schema = function(context)
      local file = io.open(%q, "w")
      file:write(context.result.run)
      file:close()
      while not io.open(%q) do require("kdts.core").system.sleep(0.01) end
    end]]):format(folder .. "/held", folder .. "/go"))
    if meanwhile then meanwhile(held) end
    local function is_held() return (uv.fs_stat(folder .. "/held") or { size = 0 }).size > 0 end
    assert(command.wait_until(is_held, 30), held:output().stderr)
    return held, function() scratch.write(folder .. "/go", "") end, folder
  end

  local function await_waiting(read)
    assert(command.wait_until(function() return read():find "Waiting for another run" end, 30),
      read())
  end

  for _, system in ipairs { "kaiwudb", "postgresql", "sqlite" } do
    it("waits for another on " .. system .. ", and then sees its rows", function()
      local target = databases[system] "timeseries"
      local first, go_on = start_held(target)
      local second = start(target, "b", "t")
      await_waiting(function() return second:output().stderr end)
      if system == "kaiwudb" then migration.expect(0, recipe("b", "other"), source, target) end
      go_on()
      assert.same({ 0, 3 }, { first:wait().status, second:wait().status })
      assert.same({ { "1" } }, target:rows "SELECT v FROM t")
      if system == "sqlite" then assert.is_nil((uv.fs_stat(target.path .. "-shares"))) end
    end)
  end

  it("waits on sqlite for one that waited itself, whose lock file was removed", function()
    local target = databases.sqlite()
    local first, go_on = start_held(target)
    local second, second_go_on = start_held(target, function(waiting)
      await_waiting(function() return waiting:output().stderr end)
      go_on()
    end, "u")
    local third = start(target, "b", "u")
    await_waiting(function() return third:output().stderr end)
    second_go_on()
    assert.same({ 0, 0, 3 }, { first:wait().status, second:wait().status, third:wait().status })
  end)

  it("takes its lock before its database exists", function()
    local target = databases.kaiwudb "timeseries"
    target:run("SET database = defaultdb; DROP DATABASE " .. target.name)
    migration.expect(0, recipe("a", "t"), source, target)
    assert.same({ { "1" } }, target:rows "SELECT v FROM t")
  end)

  it("holds no lock once it is killed, and is not resumed over another's rows", function()
    local target = databases.kaiwudb "timeseries"
    local first, go_on, folder = start_held(target)
    first:kill "sigkill"
    first:wait()
    local id = assert(scratch.read(folder .. "/held"))
    migration.expect(0, recipe("b", "t"), source, target)
    go_on()
    local resumed = command.kdtslua { "resume", id, "--yes" }
    assert.equal(3, resumed.status, resumed.stderr)
    assert.matches("holds other values for 1 row", resumed.stderr .. resumed.stdout)
    assert.same({ { "2" } }, target:rows "SELECT v FROM t")
  end)

  it("keeps a served job waiting", function()
    local target, server = databases.kaiwudb "timeseries", serve.start()
    finally(server.stop)
    local first, go_on = start_held(target)
    local names = server.call("/datax/build", {
      source = serve.datasource("MYSQL", source),
      target = serve.datasource("KAIWUDB", target, "TIMESERIES"),
      tables = { { source = { sourceType = "RDBMS", table = "b", column = "*" },
        target = { sourceType = "KAIWUDB", table = "t", column = "*" } } },
      data = { enable = true },
    }).data
    local log = server.call("/datax/execute", names).data[1]
    await_waiting(function() return scratch.read(log) end)
    go_on()
    assert.equal(0, first:wait().status)
    local status = server.await(names[1])
    assert.same({ "FAILED", 1 }, { status.status, status.rejectedRows })
    assert.same({ { "1" } }, target:rows "SELECT v FROM t")
  end)
end)

describe("a served job's lock", function()
  it("is kept from a batch of the same time, and not from one of another", function()
    local endpoint = require("kdts.base.url").parse(databases.kaiwudb("timeseries").url)
    local function claim(owner, from, to)
      local plan = { lock_owner = owner, shared = true, target = endpoint }
      return lock.claim(plan, { { name = "t" } },
        { earliest = "2024-01-01 " .. from, latest = "2024-01-01 " .. to })
    end
    local open = require("kdts.connectors.targets").open
    local holder <close> = open(endpoint, "timeseries")
    local sleep = stub(require("kdts.core").system, "sleep", function() error "waits" end)
    finally(function() sleep:revert() end)
    lock.take(holder, "holder", claim("1a", "08:00:00", "09:00:00"))
    local function takes(...)
      local other <close> = open(endpoint, "timeseries")
      local ok, err = pcall(lock.take, other, "other", claim(...))
      assert(ok or err:find "waits$", err)
      return ok
    end
    assert.is_true(takes("1b", "09:00:01", "10:00:00"))
    assert.is_false(takes("1b", "09:00:00", "10:00:00"))
    assert.is_false(takes("10", "07:00:00", "08:30:00"))
  end)
end)
