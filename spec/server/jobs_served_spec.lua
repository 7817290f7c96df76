-- Jobs through a real server, from MariaDB to a rehearsal target.
local command = require "spec.support.command"
local databases = require "spec.support.databases"
local json = require("kdts.core").json
local lfs = require "lfs"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"
local serve = require "spec.support.serve"
local uv = require "luv"

local PASSWORD, ROWS = "slack-water-7", 600

describe("a served job", function()
  local source, target, server

  local function start(folder)
    server = serve.start({ "--rehearse", target.url }, { folder = folder })
  end

  local function data_of(path, body)
    local envelope = server.call(path, body)
    assert(envelope.code == 0, envelope.message)
    return envelope.data
  end

  local function build(setting)
    return data_of("/datax/build", {
      source = { engine = "RELATIONAL", type = "MYSQL", host = source.host, port = source.port,
        username = source.user, password = PASSWORD, dbName = source.name },
      target = { engine = "RELATIONAL", type = "KAIWUDB", host = "127.0.0.1", port = target.port,
        username = "loader", password = PASSWORD, dbName = target.name, isTarget = true },
      tables = { {
        source = { sourceType = "RDBMS", table = "lifts", column = "tons" },
        target = { sourceType = "KAIWUDB", table = "lifts", column = "tons" },
      } },
      data = { enable = true, setting = setting,
        core = { transport = { channel = { speed = { record = 1000000, byte = 1 << 30 } } } } },
    })[1]
  end

  local function await(name, wanted)
    local status
    assert(command.wait_until(function()
      uv.sleep(20)
      status = data_of("/datax/status?scriptName=" .. name)
      return wanted(status) or status.endTime ~= json.null
    end, 30) and wanted(status), json.encode(status))
    return status
  end

  local function is(state) return function(status) return status.status == state end end

  ---Returns the job's name and process, once it waits inside its first write.
  local function start_stuck()
    target:run [[
      CREATE TABLE gate (); CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        WHILE NOT EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.02); END LOOP; RETURN NULL;
      END $$; CREATE TRIGGER held AFTER INSERT ON lifts EXECUTE FUNCTION hold()]]
    local name = build { speed = { channel = 1 } }
    local log = data_of("/datax/execute", { name })[1]
    assert(command.wait_until(function()
      return target:rows [[SELECT 1 FROM pg_stat_activity
        WHERE wait_event = 'PgSleep' AND datname = current_database()]][1]
    end, 20), scratch.read(log))
    return name, require("kdts.server.jobs.state").run(log:match "(.*)/"):get "process"
  end

  local function go_on(name)
    assert.equal("", command.run { "grep", "-rlF", PASSWORD, server.folder }.stdout)
    target:run "INSERT INTO gate DEFAULT VALUES"
    data_of("/datax/execute", { name })
    assert.equal(ROWS, await(name, is "SUCCEEDED").writtenRows)
    assert.same({ { tostring(ROWS) } }, target:rows "SELECT count(*) FROM lifts")
  end

  setup(function()
    local owner = databases.mysql()
    owner:run(("CREATE TABLE lifts (tons INT); INSERT INTO lifts SELECT seq * 55 FROM seq_1_to_%d")
      :format(ROWS))
    source = owner:as_new_user(PASSWORD)
  end)
  before_each(function()
    target = databases.postgresql()
    start()
  end)
  after_each(function() server.stop() end)

  it("shows its counts in our client", function()
    server.stop()
    server = serve.start()
    local result = migration.expect(0, migration.recipe "", source, databases.kaiwudb "relational",
      "--via", "kdts", "--kdts", server.url)
    assert.matches("600 rows read, 600 written", result.stderr)
    assert.equal(0, result.tables.lifts.rejected)
  end)

  it("is FAILED beyond its error limit, with the counts and the reject file", function()
    target:run "CREATE TABLE lifts (tons SMALLINT)"
    local name = build { speed = { channel = 1 }, errorLimit = { record = 4 } }
    data_of("/datax/execute", { name })
    local status = await(name, is "FAILED")
    assert.same({ ROWS, ROWS - 5, 5 }, { status.readRows, status.writtenRows, status.rejectedRows })
    assert.matches("33000", scratch.read(status.rejectFile))
  end)

  describe("that is cut short in a write", function()
    before_each(function() target:run "CREATE TABLE lifts (tons INT)" end)

    it("by KILL goes on with no doubled row", function()
      local name = start_stuck()
      local function control(action)
        return data_of("/datax/control", { scriptName = name, action = action }).status
      end
      assert.same({ "RUNNING", "KILLED", "KILLED" },
        { control "QUERY", control "KILL", control "QUERY" })
      go_on(name)
    end)

    it("by a crash leaves the server up", function()
      local name, pid = start_stuck()
      uv.kill(pid, "sigkill")
      assert.matches("process died", await(name, is "FAILED").message)
      go_on(name)
    end)

    it("by the server's death dies too, and is known after a restart", function()
      local name, pid = start_stuck()
      server.process:kill "sigkill"
      assert(command.wait_until(function()
        return not lfs.symlinkattributes(("/proc/%d/fd/0"):format(pid))
      end, 5))
      start(server.folder)
      assert.matches("server stopped", await(name, is "FAILED").message)
      go_on(name)
    end)
  end)
end)
