local command = require "spec.support.command"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"

describe("rules for many tables", function()
  local source

  setup(function()
    source = databases.sqlite()
    for name in ("tbl_AirSensor tbl_OilSensor meter_1 meter_2 meter_2_bak tmp_x"):gmatch "%S+" do
      source:run(([[CREATE TABLE %s (TakenAt DATETIME, SensorId INTEGER, v REAL);
        INSERT INTO %s VALUES ('2024-01-01 00:00:00', 1, 0.5)]]):format(name, name))
    end
  end)

  local function planned(fields, ...)
    local recipe = { "plan", migration.recipe(fields) }
    local result, names = migration.expect(0, recipe, source, databases.sqlite(), ...), {}
    for index, each in ipairs(result.document.tables) do names[index] = each.name end
    table.sort(names)
    return table.concat(names, " "), result.stderr:gsub("%s+", " ")
  end

  local function refusal(fields, ...)
    return migration.expect(2, migration.recipe(fields), source, databases.sqlite(), ...).stderr
  end

  it("choose by glob and pattern, and the command line has the last word", function()
    local fields = 'include = { "meter_?", { pattern = "^tbl" } }, exclude = "*Oil*"'
    assert.equal("meter_1 meter_2 tbl_AirSensor", (planned(fields)))
    assert.equal("meter_1 meter_2", (planned(fields, "--exclude", "tbl*")))
    assert.equal("tbl_AirSensor tmp_x", (planned(fields, "--include", "t*")))
    assert.equal("tbl_OilSensor", (planned(fields, "--table", "tbl_OilSensor")))
  end)

  it("lay a table's rules over those of its first group, and those over the rest", function()
    assert.equal("a_meter_1 a_meter_2 own tmp_x_z", (planned [[
      exclude = "tbl_*", rename = { tables = function(name) return name .. "_z" end },
      tables = { meter_2_bak = "own" },
      groups = {
        { match = "meter_*", rename = { tables = { prefix = "a_" } } },
        { match = "meter_1", name = "never" },
      }]]))
  end)

  it("point out what matches nothing", function()
    local _, shown = planned [[exclude = "tmp_y",
      groups = { { match = "meter_*" }, { match = "meter_1" }, { match = "zone_*" } }]]
    assert.matches('recipe.lua:3: "tmp_y" in exclude matches no table. Did you', shown, 1, true)
    assert.matches("group 2 gets no table", shown, 1, true)
    assert.matches('"zone_*" in group 3 matches no table', shown, 1, true)
  end)

  it("refuse what cannot be obeyed", function()
    assert.matches("malformed pattern", refusal 'include = { pattern = "^meter_[" }')
    assert.matches("would both be", refusal 'rename = { tables = function() return "t" end }')
    assert.matches("gave no name", refusal 'rename = { columns = function() return 1 end }')
    assert.matches('column "vv" of groups[1].columns',
      refusal 'groups = { { match = "meter_*", columns = { vv = false } } }', 1, true)
    assert.matches("Add into", refusal 'groups = { { match = "meter_*", shard_tag = "m" } }')
    assert.matches('"meter_1" is a shard of "m"',
      refusal('groups = { { match = "meter_*", into = "m" } }', "--table", "meter_1"))
  end)

  it("refuse shards through KDTS by name", function()
    local result = command.kdtslua {
      migration.recipe 'groups = { { match = "meter_*", into = "m" } }', "--via", "kdts", "--yes",
      "--source", "mysql://u@127.0.0.1/a", "--target", "kaiwudb://u@127.0.0.1/b",
    }
    assert.equal(2, result.status)
    assert.matches("KDTS cannot obey `into`", result.stderr)
  end)

  it("tell apart, or merge, tables of one name in several schemas", function()
    local tenants, target = databases.postgresql(), databases.sqlite()
    tenants:run [[CREATE SCHEMA a; CREATE SCHEMA b;
      CREATE TABLE a.k (x INT); CREATE TABLE b.k (x INT);
      CREATE TABLE a.r AS SELECT 1 AS id; CREATE TABLE b.r AS SELECT 1 AS id]]
    local result = migration.expect(0, migration.recipe [[
      rename = { tables = function(name) return (name:gsub("%.", "_")) end },
      groups = { { match = { pattern = "^(.*)%.r$" }, into = "r", shard_tag = "tenant" } },
    ]], tenants, target)
    assert.truthy(result.tables.a_k and result.tables.b_k)
    assert.same({ { "a" }, { "b" } }, target:rows "SELECT tenant FROM r ORDER BY 1")
  end)

  it("may come from a site module", function()
    local target = databases.sqlite()
    local result = migration.expect(0, "recipes/examples/site/plant.lua", source, target)
    assert.equal(3, #result.document.tables)
    assert.same({ { "1", "1" }, { "2", "1" } },
      target:rows "SELECT meter, sensor_id FROM meters ORDER BY 1")
    assert.same({ { "1" } }, target:rows "SELECT sensor_id FROM oil_sensor")
  end)
end)
