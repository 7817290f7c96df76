local json = require("kdts").json
local plan = require "kdts.plan"
local support = require "spec.plan.support"

local refusal, rows = support.refusal, support.rows

local SITE_RECIPE = [[
local kdts = require "kdts"

return kdts.migration {
  source = "mysql://mover@db1/plant",
  target = "kaiwudb://loader@kw1:26257/plant_ts",
  engine = "timeseries",
  types = { ["tinyint(1)"] = "BOOL" },
  tables = {
    readings = {
      time = "taken_at",
      primary_tags = { "device_id" },
      tags = { "site" },
      where = "taken_at >= '2024-01-01'",
      columns = { debug_blob = false, temp_f = { name = "temp_c", sql = "(temp_f - 32) / 1.8" } },
      add = { plant = 7 },
    },
  },
}]]
local DESCRIBED = {
  expressions = { readings = { ["(temp_f - 32) / 1.8"] = support.column "x double" } },
}
local SERIES = { engine = "timeseries" }

describe("planning", function()
  it("follows a site's recipe", function()
    local made = support.plan(SITE_RECIPE, nil, DESCRIBED)
    local readings = made.tables[1]
    assert.same({
      "taken_at time TIMESTAMPTZ(6) 4",
      "id value INT4 1",
      "temp_c value FLOAT8 5",
      "ok value BOOL 6",
      "plant value INT8 7",
      "device_id primary_tag VARCHAR(128) 3",
      "site tag VARCHAR(1200) 2",
    }, rows(readings.columns, "name", "role", "type", "slot"))
    assert.is_false(readings.columns[6].nullable)
    assert.same({ sql = "(temp_f - 32) / 1.8" }, readings.selection.fields[5])
    assert.equal("taken_at >= '2024-01-01'", readings.selection.where)
    assert.matches('PRIMARY TAGS %("device_id"%)', readings.ddl.create[1])
    assert.same({}, readings.ddl.drop)
    assert.same({}, support.findings(made, "blocks", true))
  end)

  it("points at the line of a name that the source lacks", function()
    assert.equal(
      'site.lua:11: table "readings" has no column "devise_id"\n  Did you mean device_id?',
      refusal(SITE_RECIPE:gsub("device_id", "devise_id"), nil, DESCRIBED))
    assert.matches("^site.lua:14: .*Did you mean debug_blob",
      refusal(SITE_RECIPE:gsub("debug_blob", "debugblob"), nil, DESCRIBED))
    assert.matches('^%-%-time: .* no column "ts"', refusal(SITE_RECIPE, { time = "ts" }, DESCRIBED))
    assert.matches("mean debug_blob", refusal { defaults = { columns = { debug = false } } })
  end)

  it("lets a default rule be idle under --table, unless it looks misspelt", function()
    local picked = { table = { "readings" } }
    local made = support.plan({ defaults = { columns = { salary = false } } }, picked)
    assert.matches('"salary"', support.findings(made, "code", "setting-unused")[1].message)
    assert.matches("mean site", refusal({ defaults = { columns = { stie = false } } }, picked))
  end)

  it("lets the command line move a column to another role", function()
    local made = support.plan(SITE_RECIPE, { primary_tags = { "site", "device_id" } }, DESCRIBED)
    assert.matches('PRIMARY TAGS %("site", "device_id"%)', made.tables[1].ddl.create[1])
  end)

  it("lists all that KaiwuDB would refuse, with the fix", function()
    local message = refusal(SERIES)
    assert.matches("%-%-time.*%-%-primary%-tags", message)
    message = refusal({ engine = "timeseries", defaults = { columns = { ok = "正常" } } },
      { time = "taken_at", primary_tags = { "temp_f" } })
    assert.matches('"正常" has characters', message)
    assert.matches("a primary tag cannot be FLOAT8", message)
  end)

  it("does not take a number for a time", function()
    local keys = { engine = "timeseries", defaults = { columns = { id = { type = "TIMESTAMP" } } } }
    assert.matches("cannot become", refusal(keys, { time = "id", primary_tags = { "site" } }))
  end)

  it("takes the nearest type override, with or without the length", function()
    local source = support.table("t",
      { "a tinyint(1)", "b tinyint(4)", "c int(10) unsigned", "d int(11)", "e int(11)" })
    local made = support.plan({
      types = {
        TINYINT = "INT4", ["tinyint (1)"] = "BOOL", ["int unsigned"] = "DECIMAL(10)",
        ["int(11)"] = "INT2", year = "INT2",
      },
      tables = { t = { types = { int = "bigint" }, columns = { e = { type = "TEXT" } } } },
    }, nil, { tables = { source } })
    assert.same({ "BOOL", "INT4", "DECIMAL(10,0)", "INT8", "TEXT" },
      rows(made.tables[1].columns, "type"))
    assert.matches("types: year$", support.findings(made, "code", "setting-unused")[1].message)
  end)

  it("types constants by their values, and reads a key that is not copied", function()
    local add = { a = false, b = 1.5, c = "x", d = { value = 7, type = "INT2" } }
    local readings = support.plan({ defaults = { only = { "ok" }, add = add } }).tables[1]
    assert.same({ "ok INT2 1", "a BOOL 3", "b FLOAT8 4", "c TEXT 5", "d INT2 6" },
      rows(readings.columns, "name", "type", "slot"))
    assert.same({ { name = "id", slot = 2 } }, readings.source_key)
    assert.equal(6, readings.width)
    assert.matches("does not fit INT2",
      refusal { defaults = { add = { d = { value = 70000, type = "INT2" } } } })
  end)

  it("limits a relational table to a range of its --time column", function()
    local range = { time = "taken_at", from = "2024-01-01 08:00:00", source_timezone = "+08:00" }
    assert.same(
      { column = "taken_at", from = { instant = "2024-01-01 00:00:00", wall = range.from } },
      support.plan({}, range).tables[1].selection.range)
    assert.matches("^%-%-from: .* no time column", refusal({}, { from = "2024-01-01" }))
    assert.matches("needs a date or time", refusal({}, { from = "2024-01-01", time = "id" }))
  end)

  it("refuses names that collide on the target", function()
    assert.matches('"site" and "ok" would both be "site"',
      refusal { defaults = { columns = { ok = "site" } } })
    assert.matches("already has a column", refusal { defaults = { add = { ok = 1 } } })
    local twins = { tables = { support.readings(), support.readings { name = "Readings" } } }
    assert.equal(2, #support.plan({}, nil, twins).tables)
    assert.matches("would both be", refusal({}, { target = "sqlite:x" }, twins))
  end)

  it("gives plain data without the password, which JSON gives back", function()
    local made = support.plan {}
    local text = json.encode(made)
    assert.same(made, json.decode(text))
    assert.equal(text, json.encode(support.plan {}))
    assert.not_matches("pw%-in%-url", text)
    assert.not_matches("{}", text)
  end)

  it("does work in proportion to the number of tables", function()
    local function instructions(count)
      local tables, thousands = {}, 0
      for index = 1, count do tables[index] = support.readings { name = "t" .. index } end
      local job, catalog = support.job {}, support.catalog { tables = tables }
      debug.sethook(function() thousands = thousands + 1 end, "", 1000)
      plan.build(job, catalog)
      debug.sethook()
      return thousands
    end
    assert.is_true(instructions(2000) < 11 * instructions(200))
  end)
end)

describe("choosing tables", function()
  local LISTING = { { name = "b" }, { name = "a" }, { name = "v", is_view = true } }

  local function choose(recipe, options)
    return plan.choose_tables(support.job(recipe, options), LISTING)
  end

  it("takes all but those left out, and views on request", function()
    assert.same({ tables = { "a", "b" }, views = {}, skipped_views = { "v" } }, choose {})
    assert.same({ "b" }, choose({ tables = { a = false } }).tables)
    assert.same({ "v" }, choose({ tables = { "a" }, views = true }).views)
    assert.same({ "v" }, choose({}, { table = { "v" } }).tables)
  end)

  it("refuses a table that the source lacks", function()
    assert.matches('^site.lua:9: the source has no table "readings"',
      support.usage(choose, SITE_RECIPE))
    assert.matches("^%-%-table: .*Did you mean a", support.usage(choose, {}, { table = { "A" } }))
    assert.matches("no table is left", support.usage(choose, { tables = { a = false, b = false } }))
  end)
end)
