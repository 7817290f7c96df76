local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local kdts_mock = require "spec.support.kdts_mock"
local scratch = require "spec.support.scratch"
local support = require "spec.backends.runs.support"

describe("a run through KDTS, between databases that this machine can read", function()
  local source, rows, setup = databases.mysql(), {}, {}
  for number = 1, 25 do
    local name = support.table_name(number)
    rows[name] = {
      ("INSERT INTO %s VALUES (1, %d)"):format(name, number),
      ("INSERT INTO %s VALUES (2, NULL)"):format(name),
    }
    setup[number] = ("CREATE TABLE %s (id INT PRIMARY KEY, n INT); %s")
      :format(name, table.concat(rows[name], "; "))
  end
  source:run(table.concat(setup, "; "))

  local site, target
  local function open(count, settings)
    target = databases.kaiwudb "relational"
    local live = { live = true, rows = rows, keeps_case = true, target_databases = { target.name } }
    site = support.kdts_site(count, data.overlay(live, settings), source, target)
  end
  after_each(function() site.kdts:stop() end)

  it("takes 25 tables through a 503, a timed-out execute, a failed table and a crash", function()
    local hold = {}
    for number = 11, 25 do
      hold[support.table_name(number)] = true
    end
    open(25, { executes = { "busy", "timeout" }, fail = { t03 = 1 }, hold = hold })
    local process = site:start(site.migrate, { env = { KDTS_TIMEOUT = "8" } })
    site:await_start "t20"
    assert.matches("another process", site:expect(2, { "resume" }).stderr)
    process:kill "sigkill"
    assert.matches("watched and not sent again.*t03: MYSQL2KAIWUDB_%d+.json failed",
      process:wait().stderr)

    local status = site:expect(0, { "status" })
    assert.same({ "interrupted", "succeeded", "failed", "running", "waiting" }, {
      status.document.status, status.tables.t01.state, status.tables.t03.state,
      status.tables.t20.state, status.tables.t21.state,
    })
    assert.same({ { "1" } }, target:rows "SELECT count(*) FROM t03")

    site.kdts:set { hold = false }
    local result, starts = site:expect(0, { "resume" }), site:starts()
    for name in pairs(rows) do
      local each = result.tables[name]
      assert.same({ name, 2, 2, true, name == "t03" and 2 or 1 },
        { name, each.read, each.written, each.verified, starts[name] })
    end
    assert.same({ { "1", "3" }, { "2", false } }, target:rows "SELECT * FROM t03 ORDER BY id")
    for _, names in ipairs(site.kdts:requests "/datax/execute") do
      assert.is_true(#names <= 10)
    end
    assert.equal(1, #site.kdts:requests "/metadata/execute")
    assert.matches("Complete and verified.*50 rows arrived in 25 tables.*Tables copied",
      scratch.read(site:expect(0, { "report" }).document.html))
  end)

  it("does not take SUCCEEDED on trust", function()
    open(1, { rows = { t01 = { rows.t01[1] } } })
    local each = site:expect(4, site.migrate).tables.t01
    assert.same({ 2, 1, false }, { each.read, each.written, each.verified })
  end)

  it("clears no table that it did not create, and goes on once that is as it was", function()
    open(1, { fail = { t01 = 1 } })
    target:run "CREATE TABLE t01 (id INT4 PRIMARY KEY, n INT4); INSERT INTO t01 VALUES (9, 9)"
    site:expect(1, data.join(site.migrate, "--if-exists", "append"))
    assert.matches("will not clear them: t01", site:expect(3, { "resume", "--yes" }).stderr)
    assert.same({ { "1" }, { "9" } }, target:rows "SELECT id FROM t01 ORDER BY id")
    target:run "DELETE FROM t01 WHERE id = 1"
    assert.is_true(site:expect(0, { "resume" }).tables.t01.verified)
    assert.same({ { "1" }, { "2" }, { "9" } }, target:rows "SELECT id FROM t01 ORDER BY id")
  end)

  it("clears a time-series table of its own for another try", function()
    local plant = databases.mysql()
    local inserts = {
      "INSERT INTO m (ts, v, dev) VALUES ('2024-01-01 00:00:00', 1, 7)",
      "INSERT INTO m (ts, v, dev) VALUES ('2024-01-01 00:00:01', 2, 8)",
    }
    plant:run("CREATE TABLE m (ts DATETIME NOT NULL, v INT, dev INT NOT NULL); "
      .. table.concat(inserts, "; "))
    target = databases.kaiwudb "timeseries"
    site = support.kdts_site(0, {
      live = true, keeps_case = true, rows = { m = inserts }, fail = { m = 1 },
      metadata = kdts_mock.database("MYSQL", plant.name, { m = {
        { "ts", "DATETIME", "TIMESTAMP", nullAble = false },
        { "v", "INT", "INT4" },
        { "dev", "INT", "INT4", nullAble = false },
      } }),
    }, plant, target)
    site:expect(1, data.join(site.migrate,
      { "--engine", "timeseries", "--time", "ts", "--primary-tags", "dev" }))
    target:run "INSERT INTO m (ts, v, dev) VALUES ('2020-01-01 00:00:00', 0, 7)"
    assert.is_true(site:expect(0, { "resume" }).tables.m.verified)
  end)

  it("sends no DDL for a table that has appeared since planning", function()
    open(2, { refuse_ddl = { t01 = "not now" } })
    site:expect(1, site.migrate)
    target:run "CREATE TABLE t02 (id INT4 PRIMARY KEY); INSERT INTO t02 VALUES (5)"
    assert.matches("appeared on the target.*t02", site:expect(3, { "resume" }).stderr)
    assert.equal(1, #site.kdts:requests "/metadata/execute")
  end)

  it("quotes the DDL that failed, and later sends only what is missing", function()
    open(3, { refuse_ddl = { t02 = "out of luck" } })
    assert.matches('out of luck.*in one of:%s+CREATE TABLE "t02"',
      site:expect(1, site.migrate).stderr)
    assert.matches('in: CREATE TABLE "t02"', site:expect(1, { "resume" }).stderr)
    site.kdts:set { refuse_ddl = false }
    site:expect(0, { "resume" })
    for index, request in ipairs(site.kdts:requests "/metadata/execute") do
      assert.equal(index == 1, request.ddlScript.table.t01 ~= nil)
    end
  end)
end)
