local command = require "spec.support.command"
local data = require "kdts.base.data"
local json = require("kdts.core").json
local kdts_mock = require "spec.support.kdts_mock"
local support = require "spec.backends.runs.support"
local terminal = require "spec.support.terminal"

describe("a run through KDTS, between databases that only KDTS can reach", function()
  local site
  after_each(function() site.kdts:stop() end)

  local function detach()
    return site:expect(0, data.join(site.migrate, "--detach"))
  end

  it("ends with exit 5 and no counts, or 0 with --no-verify", function()
    site = support.kdts_site(2)
    local result = site:expect(5, site.migrate)
    assert.same({ json.null, json.null }, { result.tables.t01.written, result.tables.t01.verified })
    assert.matches("t02: starting " .. site.kdts:scripts()[2].name, result.stderr, 1, true)
    assert.matches("finished already", site:expect(5, { "resume" }).document.notes[2])
    local unswapped = site:expect(5, data.join(site.migrate, "--if-exists", "replace"))
    assert.matches("No table was replaced", unswapped.stderr)
    site:expect(0, data.join(site.migrate, "--no-verify", "--if-exists", "replace"))
  end)

  it("takes one table's schema alone, and later its rows alone", function()
    site = support.kdts_site(3)
    local one = data.join(site.migrate, "--table", "t02")
    site:expect(0, data.join(one, "--mode", "schema"))
    assert.same({}, site.kdts:scripts())
    site:expect(5, data.join(one, "--mode", "data", "--if-exists", "append"))
    local created, built = site.kdts:requests "/metadata/execute", site.kdts:requests "/datax/build"
    assert.same({ 1, { "t02" } }, { #created, data.names(created[1].ddlScript.table) })
    assert.equal(created[1].ddlScript.dbName, built[1].target.dbName)
    assert.same({ t02 = 1 }, site:starts())
  end)

  it("lists each failure, and has KDTS clear the table before another try", function()
    site = support.kdts_site(3, { fail = { t01 = 1, t03 = 9 } })
    local stderr = site:expect(1, site.migrate).stderr
    assert.matches("2 of 3 tables did not finish: t01, t03.*can be resumed", stderr)
    assert.matches("Did you mean t03", site:expect(2, { "resume", "--skip", "t03x" }).stderr)
    assert.matches("copied already", site:expect(2, { "resume", "--skip", "t02" }).stderr)
    assert.matches("^skipped", site:expect(4, { "resume", "--skip", "t03" }).tables.t03.notes[1])
    assert.same({ t01 = 2, t02 = 1, t03 = 1 }, site:starts())
    assert.same({ 'TRUNCATE "t01"' }, site.kdts:scripts()[4].mapping.target.preSql)
  end)

  it("stops at a gate rather than add twice to a table that it did not create", function()
    site = support.kdts_site(1, { fail = { t01 = 1 }, target_databases = { "plant" } })
    site:expect(1, data.join(site.migrate, "--mode", "data", "--if-exists", "append"))
    site:expect(3, { "resume", "--yes" })
    assert.same({ t01 = 1 }, site:starts())
    site:expect(5, { "resume", "--confirm", "YES" })
    assert.is_nil(site.kdts:scripts()[2].mapping.target.preSql)
  end)

  it("replaces a script whose call never arrived only after killing it", function()
    site = support.kdts_site(1, { executes = { "lost" } })
    local hurried = { env = { KDTS_TIMEOUT = "1", KDTSLUA_START_TIMEOUT = "0.2" } }
    assert.matches("no sign", site:expect(1, site.migrate, hurried).stderr)
    assert.equal(1, #site.kdts:requests "/datax/execute")
    site:expect(5, { "resume" })
    local scripts = site.kdts:scripts()
    assert.same({ "KILLED", "SUCCEEDED" }, { scripts[1].status, scripts[2].status })
  end)

  it("asks before it replaces a script that KDTS has forgotten", function()
    site = support.kdts_site(1, { forgotten = { t01 = true } })
    site:expect(1, site.migrate, { env = { KDTSLUA_START_TIMEOUT = "0.02" } })
    assert.matches("does not know what became", site:expect(3, { "resume" }).stderr)
    assert.same({ t01 = 1 }, site:starts())
  end)

  it("keeps a script that a busy KDTS refused for later", function()
    site = support.kdts_site(1, { executes = { "busy" } })
    site:expect(1, site.migrate, { env = { KDTS_RETRIES = "0" } })
    site:expect(5, { "resume" })
    assert.equal(1, #site.kdts:scripts())
  end)

  it("leaves the scripts running on --detach and on Ctrl-C, and names the rest", function()
    site = support.kdts_site(12, { hold = true })
    local document = detach().document
    assert.equal("detached", document.status)
    assert.matches("Still to be submitted: t11, t12.", table.concat(document.notes), 1, true)
    local asked = #site.kdts:requests "/datax/status"
    local process = site:start { "resume" }
    command.wait_until(function() return #site.kdts:requests "/datax/status" > asked end)
    process:kill "sigint"
    local result = process:wait()
    assert.equal(130, result.status)
    assert.matches("Still to be submitted: t11, t12", result.stderr)
    assert.matches("kdtslua resume " .. document.run, result.stderr, 1, true)
    assert.same({}, site.kdts:requests "/datax/control")
    site.kdts:set { hold = false }
    site:expect(5, { "resume" })
    assert.equal(12, #site.kdts:scripts())
  end)

  it("mentions another run that is active on the server, before the plan", function()
    site = support.kdts_site(2, { hold = true })
    local first = detach().document.run
    local second = site:expect(0, data.join(site.migrate, "--detach", "--if-exists", "replace"))
    assert.matches("Run " .. first .. ", into", second.stderr, 1, true)
    assert.matches("^Run .*active on this KDTS server.*Plan via kdts", second.stderr)
  end)

  it("is listed under a heading that starts where its id does", function()
    site = support.kdts_site(1)
    local id = detach().document.run
    local listed = command.kdtslua({ "runs" }, { env = site.env }).stdout
    assert.matches("^Run +Via", listed)
    assert.matches("\n" .. id .. "  kdts", listed, 1, true)
  end)

  it("reports a source whose columns have changed", function()
    site = support.kdts_site(1, { fail = { t01 = 1 } })
    site:expect(1, site.migrate)
    local narrower = { t01 = { support.COLUMNS[1] } }
    site.kdts:set { metadata = kdts_mock.database("MYSQL", "plant", narrower) }
    assert.matches("t01 had %(id int, n int%), and now has %(id int%)",
      site:expect(3, { "resume" }).stderr)
    assert.same({ t01 = 1 }, site:starts())
  end)

  it("resumes on the server that it began on, and stores no password", function()
    site = support.kdts_site(1, { fail = { t01 = 1 } })
    local secret = { KDTSLUA_SOURCE_PASSWORD = "hunter22" }
    site:expect(1, site.migrate, { env = secret })
    assert.equal(1, command.run { "grep", "-r", "hunter22", site.state }.status)
    local other = kdts_mock.start()
    site:expect(2, { "resume" }, { env = { KDTS_BASE_URL = other.url } })
    assert.same({}, other:requests())
    other:stop()
    site:expect(5, { "resume" }, { env = data.overlay(secret, { KDTS_BASE_URL = false }) })
    local build = site.kdts:requests("/datax/build")[2]
    assert.same({ "hunter22", "PLANT" }, { build.source.password, build.target.dbName })
  end)

  it("is killed only by a typed YES, after its status is shown", function()
    site = support.kdts_site(2, { hold = true })
    detach()
    site:expect(3, { "kill" })
    site:expect(3, { "kill", "--confirm", "yes" })
    for _, case in ipairs { { "y", 3, 0 }, { "YES", 0, 2 } } do
      local session = terminal.kdtslua({ "kill" }, { env = site.env })
      session:expect(site.kdts:scripts()[2].name)
      session:answer("Type YES", case[1])
      assert.same({ case[2], case[3] },
        { session:wait().status, #site.kdts:requests "/datax/control" })
    end
    local status = site:expect(0, { "status" })
    assert.same({ "killed", "killed" }, { status.document.status, status.tables.t01.state })
  end)

  it("submits nothing more once it is killed from another terminal", function()
    site = support.kdts_site(12, { hold = true })
    local process = site:start(site.migrate)
    site:await_start "t10"
    site:expect(0, { "kill", "--confirm", "YES" })
    assert.equal(130, process:wait().status)
    local scripts = site.kdts:scripts()
    assert.same({ 10, "KILLED" }, { #scripts, scripts[10].status })
  end)
end)
