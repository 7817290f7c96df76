local command = require "spec.support.command"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local lfs = require "lfs"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"
local support = require "spec.backends.runs.support"

describe("a builtin run", function()
  local source = databases.mysql()
  source:run [[
    CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a SELECT seq FROM seq_1_to_1000;
    CREATE TABLE b (id INT PRIMARY KEY); INSERT INTO b SELECT seq FROM seq_1_to_30]]

  ---A run in a folder of its own, whose hook fails until the file "go" is there.
  local function stopped_run(source_url, ...)
    local site, folder = support.site(), scratch.folder()
    local recipe = scratch.write(folder .. "/site.lua", [[
      local kdts = require "kdts"
      local options = kdts.options { flag = { default = "none" }, token = { default = "" } }
      return kdts.migration { target = "sqlite:out.db", hooks = { before_copy = function()
        print "copying"
        assert(io.open(options.flag), "not yet"):close()
        io.open("token", "w"):write(options.token):close()
      end } }]])
    local args = data.join({ "site.lua", "--yes", "--flag", "go", "--source", source_url }, ...)
    local result = site:expect(1, args, { cwd = folder })
    assert.matches("can be resumed.*kdtslua resume 2", result.stderr)
    scratch.write(folder .. "/go", "")
    return site, folder, recipe
  end

  it("is interrupted by kill, and resumed with no row lost or doubled", function()
    local site, target = support.site(), databases.postgresql()
    local recipe = migration.recipe [[
      tables = { "a", b = { where = "SLEEP(0.1) = 0" } }, jobs = 1]]
    local process = site:start { recipe, "--yes", "--source", source.url, "--target", target.url }
    assert(command.wait_until(function()
      local result = migration.read(site:start { "status" }:wait())
      return result.tables.a and result.tables.a.written == 1000
    end, 30))
    assert.equal("interrupted", site:expect(0, { "kill", "--confirm", "YES" }).document.status)
    assert.equal(130, process:wait().status)
    local result = site:expect(0, { "resume" })
    assert.same({ 1000, 1000, 0, 0, 0, true }, migration.counts(result.tables.a))
    assert.same({ { "1000", "30" } },
      target:rows "SELECT count(*), (SELECT count(*) FROM b) FROM a")
  end)

  it("is resumed from another folder, with the recipe's options", function()
    local site, folder = stopped_run(source.url, "--token", "s3cret")
    local elsewhere = scratch.folder()
    local result = site:expect(0, { "resume", "--set", "token=s3cret" }, { cwd = elsewhere })
    assert.is_true(result.tables.b.verified)
    assert.equal("s3cret", scratch.read(folder .. "/token"))
    assert.is_nil(lfs.attributes(elsewhere .. "/out.db"))
  end)

  it("refuses a changed recipe", function()
    local site, _, recipe = stopped_run(source.url)
    scratch.write(recipe, scratch.read(recipe) .. "\n-- edited")
    assert.matches("has changed", site:expect(2, { "resume" }).stderr)
  end)

  it("takes its password again, in a URL only for the same database", function()
    local user = source:as_new_user "hunter22"
    local site = stopped_run(user.url)
    assert.matches("KDTSLUA_SOURCE_PASSWORD", site:expect(1, { "resume" }).stderr)
    assert.matches("not another database",
      site:expect(2, { "resume", "--source", user.url .. "x" }).stderr)
    site:expect(0, { "resume", "--source", user.url })
    stopped_run(user.url):expect(0, { "resume" },
      { env = { KDTSLUA_SOURCE_PASSWORD = "hunter22", KDTSLUA_SOURCE = source.url .. "x" } })
  end)

  it("refuses what is only for KDTS", function()
    local site = stopped_run(source.url)
    site:expect(2, { "resume", "--detach" })
    site:expect(2, { "resume", "--skip", "a" })
  end)
end)

describe("the state folder", function()
  it("lists runs in the order in which they were made, even within a second", function()
    local site = support.site()
    assert.same({}, site:expect(0, { "runs" }).document.runs)
    assert.matches("no runs", site:expect(2, { "status" }).stderr)
    local made = site:start { scratch.file("many.lua", [[
      local side = { url = "sqlite:x" }
      for _ = 1, 20 do
        local plan = { via = "builtin", source = side, target = side, tables = {} }
        local run <close> = require("kdts.engine.runs").create(plan)
        print(run.id)
      end]]) }:wait().stdout
    local listed = {}
    for index, run in ipairs(site:expect(0, { "runs" }).document.runs) do
      listed[index] = run.run
    end
    assert.equal(made, table.concat(listed, "\n") .. "\n")
    assert.equal(listed[20], site:expect(0, { "status" }).document.run)
    assert.equal(listed[3], site:expect(0, { "status", listed[3] }).document.run)
    assert.matches("there is no run", site:expect(2, { "status", "../x" }).stderr)
  end)
end)
