local databases = require "spec.support.databases"
local json = require("kdts.core").json
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"
local support = require "spec.engine.formats.support"

local FILES = " --source sqlite:/proc/self/cwd/plant.db --target sqlite:copy.db"

describe("a saved plan of format 1", function()
  ---Checks, applies and verifies it, and sees that verifying can fail.
  local function carry_out(name, table_name)
    local site = support.restore "plans"
    assert.is_true(site:expect(0, "check " .. name).tables[table_name].read >= 29)
    site:expect(0, "apply --yes " .. name)
    site:expect(0, "verify " .. name)
    local toggle = ("UPDATE %s SET version = -version WHERE id = 9"):format(table_name)
    site.target:run(toggle)
    site:expect(4, "verify " .. name)
    site.target:run(toggle)
    return site
  end

  it("from a stock recipe keeps that recipe's options", function()
    carry_out("stock.json", "readings"):assert_copied("note", "id <> 2")
  end)

  it("from a recipe that extends a stock one is carried out", function()
    local site = carry_out("extended.json", "readings")
    site:assert_copied "remark"
    site:assert_indexed()
  end)

  it("keeps its edits", function()
    local site = carry_out("stock_edited.json", "samples")
    site:assert_same("SELECT id, temp, version FROM readings WHERE id <> 2",
      "SELECT id, celsius, version FROM samples")
    assert.same({ { "id" }, { "ts" }, { "device" }, { "celsius" }, { "version" } },
      site.target:rows "SELECT name FROM pragma_table_info('samples')")
  end)

  it("replaces a table", function()
    local site = support.restore "plans"
    site.target:run(scratch.read(support.FIXTURES .. "replace_not_dropped/target.sql"))
    site:expect(0, "check replace.json")
    assert.same({ { "1", "old" }, { "99", "old" } }, site.target:rows "SELECT * FROM readings")
    site:expect(0, "apply replace.json --yes")
    site:assert_copied "remark"
    site:assert_indexed()
    site:expect(0, "verify replace.json")
  end)

  it("is finished by its second shard, after the release ran the first", function()
    local site = support.restore("plans"):add "first_shard"
    assert.same({ { "10" } }, site.target:rows "SELECT count(*) FROM readings")
    local result = site:expect(0, "apply extended.json --shard 1/2 --yes")
    assert.same({ 30, 30, 0, 0, 0, true }, migration.counts(result.tables.readings))
    site:assert_indexed()
    site:expect(0, "apply extended.json --shard 0/2 --yes")
    site:assert_copied("remark", nil, "kdtslua_shares_*")
  end)

  describe("whose recipe has moved", function()
    local site, text

    before_each(function()
      site = support.restore "edited_plan"
      assert(os.remove(site.source.path))
      site.source:run(scratch.read(site.here .. "/plant.sql"))
      text = scratch.read(site.here .. "/format_1.json")
    end)

    it("applies, also as Windows saves it", function()
      for _, saved in ipairs { text, "\u{FEFF}" .. text:gsub("\n", "\r\n") } do
        local target = databases.sqlite()
        scratch.write(site.here .. "/plan.json", saved)
        site:expect(0, "apply plan.json --recipe recipe.lua --yes --target " .. target.url)
        assert.same({ { "2", "b", "7" } }, target:rows "SELECT id, remark, plant FROM readings")
      end
    end)

    it("is refused when a part that it needs went with its seal", function()
      for _, key in ipairs { "source", "engine", "source_schema", "as_planned" } do
        local saved = json.decode(text)
        saved[key], saved.seals[key] = nil, nil
        scratch.write(site.here .. "/plan.json", json.encode(saved))
        local result = site:expect(2, "apply plan.json --recipe recipe.lua --yes")
        assert.matches(key, result.document.error.message)
      end
    end)
  end)
end)

describe("an inspection of format 1", function()
  it("gives, with no source, a plan that then applies", function()
    local site = support.restore "plans"
    assert(os.rename(site.source.path, site.here .. "/away.db"))
    site:expect(0, "plan sqlite --inspection inspection.json -o new.json" .. FILES)
    assert(os.rename(site.here .. "/away.db", site.source.path))
    site:expect(0, "apply new.json --yes")
    site:assert_copied "note"
    site:assert_indexed()
  end)

  it("of a user's recipe is planned from", function()
    local result = support.restore("edited_plan")
      :expect(0, "plan recipe.lua --inspection inspection_1.json --target sqlite:copy.db")
    assert.matches('CREATE TABLE "readings"', result.stderr)
  end)
end)
