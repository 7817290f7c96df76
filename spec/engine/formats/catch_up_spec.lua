local support = require "spec.engine.formats.support"

local CATCH_UP = "plant.lua --catch-up --no-verify --yes --source sqlite:plant.db "
  .. "--target sqlite:copy.db"
local CHANGES = [[UPDATE devices SET name = 'fan' WHERE id = 2;
  UPDATE readings SET temp = -1, version = 400 WHERE id = 3;
  INSERT INTO readings VALUES (31, '2024-01-02 00:00:00', 1, 0.5, 'new', 410)]]
-- Row 1 is far behind the position, so this shows only if the whole table is read.
local TOGGLE_OLD_ROW = "UPDATE readings SET temp = -temp WHERE id = 1"

local function counts(result)
  local readings = result.tables.readings
  return { readings.read, readings.new, readings.updated, readings.unchanged }
end

describe("a catch-up", function()
  local function assert_catches_up(site, line)
    site.source:run(CHANGES .. "; " .. TOGGLE_OLD_ROW)
    -- The position is 300 and the look-back 15, so versions 290 and 300 are read again.
    assert.same({ 4, 1, 1, 2 }, counts(site:expect(0, line)))
    site.source:run(TOGGLE_OLD_ROW)
    site:assert_copied "remark"
    assert.same({ 2, 0, 0, 2 }, counts(site:expect(0, CATCH_UP)))
  end

  it("reads only from a position of format 1", function()
    assert_catches_up(support.restore "finished", CATCH_UP)
  end)

  it("reads only from where an interrupted load of format 1 began", function()
    local site = support.restore "interrupted"
    site:expect(0, "resume")
    assert_catches_up(site, CATCH_UP)
  end)

  it("of format 1 that was interrupted is resumed", function()
    local site = support.restore "interrupted_catch_up"
    assert.equal("interrupted", site:expect(0, "status").document.status)
    site.source:run(CHANGES .. "; " .. TOGGLE_OLD_ROW)
    local result = site:expect(0, "resume")
    assert.same({ 31, 1, 2, 28 }, counts(result))
    assert.matches("readings: after the comparison: 0 added, 1 overwritten",
      table.concat(result.document.notes))
    site:assert_copied "remark"
    assert.same({ 2, 0, 0, 2 }, counts(site:expect(0, CATCH_UP)))
  end)
end)
