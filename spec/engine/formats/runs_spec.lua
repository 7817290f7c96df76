local command = require "spec.support.command"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local resume = require "spec.engine.resume.support"
local scratch = require "spec.support.scratch"
local support = require "spec.engine.formats.support"

local ALL_READINGS = { 30, 30, 0, 0, 0, true }

describe("a finished run of format 1", function()
  it("is listed, shown and reported, and not run again", function()
    local site = support.restore "finished"
    local listed = site:expect(0, "runs").document.runs
    assert.same({ 1, "done", "builtin", false },
      { #listed, listed[1].status, listed[1].via, listed[1].resumable })
    local status = site:expect(0, "status " .. listed[1].run)
    assert.same({ 3, 3, 0, 0, 0, true }, migration.counts(status.tables.devices))
    assert.same(ALL_READINGS, migration.counts(status.tables.readings))
    local verdict, _, csv = site:report()
    assert.equal("Complete and verified", verdict)
    assert.matches("readings[^\n]*,30,[^\n]*30,", csv)
    site:expect(0, "resume")
    site:assert_copied "remark"
  end)

  it("is reported with the difference that a later verification found", function()
    local verdict, page = support.restore("verified"):report()
    assert.matches("but differs since", verdict)
    assert.matches("Later verification.*readings.*id=7", page)
  end)

  it("that was a repair is shown and reported as one", function()
    local site = support.restore "repaired"
    local status = site:expect(0, "status")
    local readings = status.tables.readings
    assert.same({ "done", 1, 2, 27, true },
      { status.document.status, readings.new, readings.updated, readings.unchanged,
        readings.verified })
    assert.matches("^Repaired", (site:report()))
  end)
end)

describe("an interrupted run of format 1", function()
  it("goes on from its checkpoint table, which is ahead of its journal", function()
    local site = support.restore "interrupted"
    assert.is_true(resume.has_checkpoint_table(site.target))
    assert.equal("interrupted", site:expect(0, "status").document.status)
    -- Row 15 is committed, so it must not be copied again.
    site.source:run "UPDATE readings SET temp = -temp WHERE id = 15"
    local readings = site:expect(4, "resume").tables.readings
    assert.same({ 30, 30, 0, 0, 0, false }, migration.counts(readings))
    assert.matches("1 row changed:\nid=15: temp", readings.notes[2])
    site.source:run "UPDATE readings SET temp = -temp WHERE id = 15"
    site:assert_copied "remark"
    site:assert_indexed()
  end)

  it("of a stock recipe keeps that recipe's options", function()
    local site = support.restore "interrupted_stock"
    assert.same({ 29, 29, 0, 0, 0, true },
      migration.counts(site:expect(0, "resume").tables.readings))
    site:assert_copied("note", "id <> 2")
    site:assert_indexed()
  end)

  it("is refused if the user's own recipe has changed", function()
    local site = support.restore "interrupted"
    local path = site.here .. "/plant.lua"
    scratch.write(path, (scratch.read(path):gsub("remark", "comment")))
    assert.matches("has changed", site:expect(2, "resume").stderr)
    assert.same({ { "20" } }, site.target:rows "SELECT count(*) FROM readings")
  end)

  it("into a time series finds the rows that its journal lacks", function()
    local site =
      support.restore("interrupted_timeseries", { target = databases.kaiwudb "timeseries" })
    assert.same(ALL_READINGS, migration.counts(site:expect(0, "resume").tables.readings))
    site:assert_same("SELECT id, ts || '+00:00', device, temp, note, version FROM readings",
      "SELECT id, ts, device, temp, remark, version FROM readings")
  end)

  for _, name in ipairs { "replace_not_dropped", "replace_half_copied" } do
    it("replaces the old table: " .. name, function()
      local site = support.restore(name)
      assert.same(ALL_READINGS, migration.counts(site:expect(0, "resume").tables.readings))
      site:assert_copied "remark"
      site:assert_indexed()
    end)
  end

  describe("from MariaDB", function()
    local ROWS = 500
    local function restore()
      return support.restore("interrupted_mysql", { source = resume.source(ROWS) })
    end

    it("keeps the rows that it had rejected", function()
      local site = restore()
      site.env = { KDTSLUA_STATE_DIR = site.state }
      assert.equal(400, site:expect(0, "status").tables.r.read)
      resume.assert_exact(site:expect(4, "resume"), site.target, ROWS)
      resume.assert_exact(site:expect(0, "status"), site.target, ROWS)
    end)

    it("is refused if it claims a later format", function()
      local site = restore()
      local path = command.check({ "find", site.state, "-name", "run.json" }):match "[^\n]+"
      scratch.write(path, (scratch.read(path):gsub('"format":1', '"format":99', 1)))
      assert.matches("has format 99", site:expect(2, "resume").stderr)
    end)
  end)
end)

describe("rejected rows of format 1", function()
  it("are replayed", function()
    local site = support.restore "rejects"
    assert.equal(4, site:expect(0, "status").tables.readings.rejected)
    site.target:run "DROP TRIGGER no_device; DROP TRIGGER no_reading"
    assert.same({ 4, 4, 0, 0, 0, true },
      migration.counts(site:expect(0, "replay --yes").tables.readings))
    site:assert_copied "remark"
  end)

  it("arrive once when an unfinished replay goes on", function()
    local site = support.restore "interrupted_replay"
    local result = site:expect(0, "replay --yes")
    assert.same({ 1, 1, 0, 0, 0, true }, migration.counts(result.tables.devices))
    assert.same({ 4, 4, 0, 0, 0, true }, migration.counts(result.tables.readings))
    assert.equal(2, #site:expect(0, "runs").document.runs)
    site:assert_copied "remark"
  end)
end)
