local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local kdts_mock = require "spec.support.kdts_mock"
local scratch = require "spec.support.scratch"
local support = require "spec.backends.runs.support"

describe("a run through several KDTS servers", function()
  local site, servers
  local HURRIED = { env = { KDTSLUA_START_TIMEOUT = "0.2" } }

  local function open(count, settings, source)
    site = support.kdts_site(count, settings, source)
    site.env.KDTS_BASE_URL, site.env.KDTS_RETRIES = false, "0"
    servers = { site.kdts }
    for index = 2, 3 do servers[index] = kdts_mock.start(site.kdts.settings) end
    for _, server in ipairs(servers) do
      site.migrate = data.join(site.migrate, "--kdts", server.url)
    end
  end

  local function stop(index)
    servers[index]:stop()
    servers[index].stopped = true
  end

  local function counts()
    return { #servers[1]:scripts(), #servers[2]:scripts(), #servers[3]:scripts() }
  end

  after_each(function()
    for index, server in ipairs(servers) do
      if not server.stopped then stop(index) end
    end
  end)

  it("tests them all first, and leaves metadata and DDL to the first", function()
    open(6)
    servers[3]:set { unreachable = { target = "no route" } }
    assert.matches(servers[3].url .. " says", site:start(site.migrate):wait().stderr, 1, true)
    assert.same({}, servers[1]:requests "/metadata/execute")
    servers[3]:set { unreachable = false }
    site:expect(5, site.migrate)
    assert.same({ 2, 2, 2 }, counts())
    for index, server in ipairs(servers) do
      assert.equal(index == 1 and 1 or 0, #server:requests "/metadata/execute")
    end
  end)

  it("gives what one refuses to the others", function()
    open(3)
    servers[2]:set { executes = { "busy" } }
    site:expect(5, site.migrate)
    assert.same({ 3, 0 }, { #servers[1]:scripts() + #servers[3]:scripts(),
      servers[2]:scripts()[1].starts })
  end)

  it("shows and kills the scripts of each, though one is silent", function()
    open(32, { hold = true })
    site:expect(0, data.join(site.migrate, "--detach"))
    assert.same({ 10, 10, 10 }, counts())
    stop(1)
    local tables = site:expect(0, { "status" }).tables
    assert.same({ "started", "running", servers[2].url, "waiting" },
      { tables.t01.state, tables.t02.state, tables.t02.scripts[1].server, tables.t31.state })
    assert.matches("may still be running", site:expect(1, { "kill", "--confirm", "YES" }).stderr)
    assert.same({ "KILLED", "KILLED" },
      { servers[2]:scripts()[10].status, servers[3]:scripts()[10].status })
  end)

  it("finishes the rest when one falls silent, and moves its work only after a YES", function()
    open(6)
    servers[2]:set { hold = true }
    local process = site:start(data.join(site.migrate, "--jobs", "1"), HURRIED)
    require("spec.support.command").wait_until(function()
      return #servers[2]:requests "/datax/status" > 0
    end, 30)
    stop(2)
    local result = process:wait()
    assert.equal(1, result.status)
    assert.matches("1 of 6 tables did not finish: t02.*may still be writing", result.stderr)
    assert.matches("no answer about", site:expect(3, { "resume", "--yes" }).stderr)
    assert.equal(5, #servers[1]:scripts() + #servers[3]:scripts())
    servers[4] = kdts_mock.start(site.kdts.settings)
    site:expect(5, { "resume", "--kdts", servers[4].url, "--confirm", "YES" })
    assert.same({ 'TRUNCATE "t02"' }, servers[4]:scripts()[1].mapping.target.preSql)
  end)

  it("asks a server that it has left for the final state, and then needs no YES", function()
    open(2, { hold = true })
    site:expect(0, data.join(site.migrate, "--detach"))
    for _, server in ipairs(servers) do server:set { hold = false } end
    site:expect(5, { "resume", "--kdts", servers[3].url })
    assert.same({ 1, 1, 0 }, counts())
  end)

  it("cuts a time range, and does the whole table again where a range cannot be deleted", function()
    open(0, { metadata = kdts_mock.database("MYSQL", "plant", { m = {
      { "ts", "DATETIME", "TIMESTAMP", nullAble = false }, { "v", "INT", "INT4" },
    } }) })
    servers[2]:set { fail = { m = 1 } }
    local range = { "--time", "ts", "--from", "2024-01-01", "--to", "2024-01-04" }
    assert.matches("m is copied in 3 ranges", site:expect(1, data.join(site.migrate, range)).stderr)
    for day, server in ipairs(servers) do
      assert.matches(("^ts >= '2024.01.0%d 00:00:00[.0]*' AND ts < '2024.01.0%d 00:00:00[.0]*'$")
        :format(day, day + 1), server:scripts()[1].mapping.source.where)
    end
    site:expect(0, { "resume", "--detach", "--kdts", servers[1].url })
    assert.same({ 2, 1, 1 }, counts())
    assert.same({ 'TRUNCATE "m"' }, servers[1]:scripts()[2].mapping.target.preSql)
    site:expect(5, { "resume" })
    assert.same({ 4, 1, 1 }, counts())
    assert.is_nil(servers[1]:scripts()[3].mapping.target.preSql)
  end)

  it("cuts by a key so that NULLs and later rows are in one range, and clears just one", function()
    local source = databases.mysql()
    source:run("CREATE TABLE t01 (id INT, n INT, KEY (id)); "
      .. "INSERT INTO t01 SELECT seq, seq % 3 FROM seq_1_to_90")
    open(0, { metadata = kdts_mock.database("MYSQL", source.name,
      { t01 = { { "id", "INT", "INT4" }, { "n", "INT", "INT4" } } }) }, source)
    site.migrate[1] = scratch.folder() .. "/recipe.lua"
    scratch.write(site.migrate[1], [[return require("kdts").migration {
      chunk_rows = 20, tables = { t01 = { where = "n = 0 OR n = 1" } } }]])
    servers[2]:set { fail = { t01 = 1 } }
    site:expect(1, site.migrate)
    source:run "INSERT INTO t01 VALUES (NULL, 0), (-5, 0), (1000, 1)"
    local selects = {}
    for _, server in ipairs(servers) do
      for _, script in ipairs(server:scripts()) do
        selects[#selects + 1] = "SELECT id FROM t01 WHERE " .. script.mapping.source.where
      end
    end
    assert.same({ { "63", "62" } }, source:rows(("SELECT COUNT(*), COUNT(DISTINCT id) FROM (%s) u")
      :format(table.concat(selects, " UNION ALL "))))
    local before = #servers[1]:scripts()
    site:expect(5, { "resume", "--kdts", servers[1].url })
    assert.equal(before + 1, #servers[1]:scripts())
    assert.same({ 'DELETE FROM "t01" WHERE "id" >= 20 AND "id" < 40' },
      servers[1]:scripts()[before + 1].mapping.target.preSql)
  end)
end)
