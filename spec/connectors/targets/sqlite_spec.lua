local core = require "kdts.core"
local harness = require "spec.connectors.targets.harness"
local lfs = require "lfs"
local scratch = require "spec.support.scratch"

local failure, write = harness.failure, harness.write

describe("a SQLite target", function()
  local site
  before_each(function() site = harness.site("sqlite", "relational") end)
  after_each(function() site:close() end)

  it("makes its file only at the first write", function()
    local other = site:open(site.database.url)
    assert.same({ exists = false, can_create = true }, site.target:database())
    assert.same({}, site.target:existing { "t" })
    assert.equal("failed", failure(other.query, other, "CREATE TABLE lost (v)").kind)
    assert.is_nil(lfs.attributes(site.database.path))
    site:create("t", {})
    assert.is_true(other:existing({ "T" }).T.empty)
  end)

  it("takes a path for a path, never for a URI", function()
    local previous = lfs.currentdir()
    finally(function() lfs.chdir(previous) end)
    assert(lfs.chdir(scratch.folder()))
    for _, path in ipairs { "file:a.db?mode=memory", ":memory:" } do
      site:open("sqlite:" .. path):execute "CREATE TABLE t (v)"
      assert.is_true(lfs.attributes(path, "size") > 0)
    end
  end)

  it("names a file that is no database, and a folder that is missing", function()
    local path = scratch.file("notes.txt", ("some notes\n"):rep(20))
    assert.equal(path .. ": file is not a database",
      failure(site.open, site, "sqlite:" .. path).message)
    assert.matches("no such folder", failure(site.open, site, "sqlite:" .. path .. "/x/a").message)
  end)

  it("does not blame a row for a full disk", function()
    local plan = site:create("t", { { "v", "TEXT" } })
    site.target:execute "PRAGMA max_page_count = 10"
    site.target:begin()
    local err = failure(write, site.target, plan, { { 1, ("x"):rep(100000) } })
    assert.same({ "failed", "database or disk is full" }, { err.kind, err.message })
    site.target:rollback()
    assert.equal(0, site.target:count(plan))
  end)

  it("waits for another writer, and then reports a conflict", function()
    site.target:begin()
    local other <close> = core.connect("sqlite", { path = site.database.path, timeout_s = 1 })
    local started = core.system.now()
    assert.equal("conflict", select(2, other:execute "BEGIN IMMEDIATE").kind)
    assert.is_true(core.system.now() - started >= 0.9)
  end)

  it("overrules a table that would drop or replace duplicates", function()
    site.database:run "CREATE TABLE t (at TEXT, id INTEGER UNIQUE ON CONFLICT REPLACE)"
    local err = write(site.target, site:plan("t", {}), { { 1 }, { 1 } })
    assert.same({ "data", "id" }, { err.kind, err.column })
  end)

  it("does not read a missing column as its name", function()
    site:create("t", {})
    local plan = site:plan("t", { { "gone", "TEXT" } })
    assert.matches("no such column", failure(site.target.read, site.target, plan).message)
  end)
end)
