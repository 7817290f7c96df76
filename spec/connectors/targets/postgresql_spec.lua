local command = require "spec.support.command"
local core = require "kdts.core"
local harness = require "spec.connectors.targets.harness"

local failure, write = harness.failure, harness.write

local function raise_on_insert(site, sqlstate)
  site.database:run(([[
    CREATE OR REPLACE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
      AS $$ BEGIN RAISE 'refused' USING ERRCODE = '%s'; END $$;
    CREATE OR REPLACE TRIGGER refuse BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION refuse()
  ]]):format(sqlstate))
end

local function run_script(site, script)
  local start = 'local target = require("kdts.connectors.targets")'
    .. '.open(require("kdts.base.url").parse(%q), %q)\n'
  local text = start:format(site.database.url, site.engine) .. script
  local env = { LUA_PATH = package.path, LUA_CPATH = package.cpath }
  return command.spawn({ "lua5.4", "-e", text }, { env = env })
end

describe("a PostgreSQL target", function()
  local site
  before_each(function() site = harness.site("postgresql", "relational") end)
  after_each(function() site:close() end)

  it("classifies errors by their SQLSTATE", function()
    local plan = site:create("t", {})
    for sqlstate, kind in pairs {
      ["40001"] = "conflict", ["40P01"] = "conflict", ["53100"] = "failed", ["P0001"] = "failed",
      ["08006"] = "connection", ["40003"] = "connection",
    } do
      raise_on_insert(site, sqlstate)
      local err = failure(write, site.target, plan, { { 1 } })
      assert.same({ kind, sqlstate }, { err.kind, err.code })
    end
  end)

  it("names the column of a value that a narrower table refuses", function()
    local plan = site:create("t", { { "note", "TEXT" }, { "n", "INT8" } })
    site.database:run "ALTER TABLE t ALTER note TYPE VARCHAR(2), ALTER n TYPE INT2"
    local err = write(site.target, plan, { { 1, "abc" } })
    assert.same({ "data", "note" }, { err.kind, err.column })
    assert.equal("22003", write(site.target, plan, { { 1, "a", 65537 } }).code)
    assert.equal(0, site.target:count(plan))
  end)

  it("notices rows that a trigger skips", function()
    local plan = site:create("t", {})
    site.database:run [[
      CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
      CREATE TRIGGER skip BEFORE INSERT ON t
        FOR EACH ROW WHEN (NEW.id = 2) EXECUTE FUNCTION skip()]]
    assert.matches("only 1 of 2 rows", failure(write, site.target, plan, { { 1 }, { 2 } }).message)
    assert.equal(0, site.target:count(plan))
  end)

  it("does not take the rollback of a failed transaction for a commit", function()
    site.target:begin()
    failure(site.target.execute, site.target, "SELECT 1 / 0")
    assert.matches("rolled back", failure(site.target.commit, site.target).message)
  end)

  it("does not take a cut read for the end", function()
    for _, copy in ipairs { true, false } do
      local target, batch = site:open(site.database.url), core.batch(1, 1000)
      local pid = target:query("SELECT pg_backend_pid()")[1][1]
      local endless = "SELECT generate_series(1, 1e9::INT)"
      local cursor = target:cursor { sql = endless, copy = copy or nil }
      assert.is_true(cursor:read(batch))
      site.database:run(("SELECT pg_terminate_backend(%d)"):format(pid))
      assert.equal("connection", failure(function() repeat until not cursor:read(batch) end).kind)
      assert.equal("connection", failure(target.execute, target, "SELECT 1").kind)
    end
  end)

  it("reports a write on a cut connection", function()
    local plan = site:create("t", {})
    local writer = site.target:writer(plan)
    local pid = site.target:query("SELECT pg_backend_pid()")[1][1]
    site.target:begin()
    site.database:run(("SELECT pg_terminate_backend(%d, 5000)"):format(pid))
    local err = failure(writer.write, writer, harness.batch(plan, { { 1 } }), 1, 1)
    assert.equal("connection", err.kind)
    site.target:rollback()
  end)

  it("reads the same by COPY as by rows, whatever the database's settings", function()
    site.database:run(([[ALTER DATABASE X SET DateStyle = 'German';
      ALTER DATABASE X SET TimeZone = 'Asia/Shanghai'; ALTER DATABASE X SET bytea_output = 'escape';
      ALTER DATABASE X SET extra_float_digits = -5]]):gsub("X", site.database.name))
    local expected = {
      ["'infinity'::DATE"] = "infinity", ["'-infinity'::TIMESTAMP"] = "-infinity",
      ["'0044-03-15 BC'::DATE"] = "0044-03-15 BC", ["'-Infinity'::NUMERIC"] = "-Infinity",
      ["'2024-01-31 08:00+08'::TIMESTAMPTZ"] = "2024-01-31 00:00:00+00:00",
      ["0.1::FLOAT4"] = "0.10000000149011612", ["'\\x00ff'::BYTEA"] = "\\x00ff",
      ["1e-9::NUMERIC"] = "0.000000001", ["1e12::NUMERIC"] = "1000000000000",
    }
    local target, batch = site:open(site.database.url), core.batch(1)
    for sql, text in pairs(expected) do
      for _, request in ipairs { { copy = true }, {} } do
        request.sql = "SELECT " .. sql
        assert.is_true(target:cursor(request):read(batch))
        assert.equal(text, (batch:text(1, 1)))
      end
    end
  end)

  it("refuses a COPY from the client in a user's SQL, rather than hang", function()
    site:create("t", {})
    assert.matches("STDIN", failure(site.target.execute, site.target, "COPY t FROM STDIN").message)
  end)

  it("prints no notices", function()
    local result = run_script(site, 'target:execute "DROP TABLE IF EXISTS absent"'):wait()
    assert.same({ status = 0, stdout = "", stderr = "" }, result)
  end)

  it("notices Ctrl-C while it waits, and the server stops too", function()
    local process = run_script(site, [[
      require("kdts.core").process.trap_interrupts(true)
      print(select(2, pcall(target.execute, target, "SELECT pg_sleep(100)")).kind)]])
    local function sleepers()
      return #site.target:query "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    end
    assert(command.wait_until(function() return sleepers() == 1 end, 10))
    process:kill "sigint"
    assert.equal("interrupted\n", process:wait().stdout)
    assert(command.wait_until(function() return sleepers() == 0 end, 10))
  end)
end)
