-- Creates tables in a source, migrates them to every target at once, and has the oracle judge each.
--
-- Beyond what the oracle needs, a table has `title`, and `sql` that creates and fills it.
local assert = require "luassert"
local command = require "spec.support.command"
local migration = require "spec.support.migration"
local oracle = require "spec.engine.properties.oracle"

local round_trip = {}

local SETTINGS = "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00';"

local function with_role(definition, role)
  local names = {}
  for _, column in ipairs(definition.columns) do
    names[#names + 1] = column.role == role and ("%q"):format(column.name) or nil
  end
  return table.concat(names, ", ")
end

local function recipe(definitions, engine)
  local lines, is_series = {}, engine == "timeseries"
  for index, definition in ipairs(definitions) do
    local roles = ("time = %s, primary_tags = { %s }, tags = { %s }"):format(
      with_role(definition, "time"), with_role(definition, "primary_tag"),
      with_role(definition, "tag"))
    lines[index] = ("[%q] = { %s },"):format(definition.name, is_series and roles or "")
  end
  return migration.recipe(
    ("engine = %q, tables = {\n%s\n}"):format(engine, table.concat(lines, "\n")))
end

local function judge_all(definitions, expected, target, kind, result)
  local faults, rejected = {}, 0
  for index, definition in ipairs(definitions) do
    local ok, outcome = pcall(oracle.judge, definition, expected[index], target, kind,
      result.tables[definition.name])
    rejected = rejected + (ok and outcome or 0)
    faults[#faults + 1] = not ok and ("%s: %s"):format(definition.title, outcome) or nil
  end
  assert(not faults[1], table.concat(faults, "\n"))
  assert.equal(rejected > 0 and 4 or 0, result.status, result.stderr)
end

---Adds one test for each kind of target. `busted` is the environment of the calling describe.
function round_trip.describe(busted, new_source, definitions, kinds)
  local source, expected = nil, {}

  busted.lazy_setup(function()
    source = new_source()
    for index, definition in ipairs(definitions) do
      source:run(SETTINGS .. definition.sql)
      expected[index] = oracle.read(source, "mysql", definition)
      assert(next(expected[index]), definition.title .. " has no rows")
    end
  end)

  for _, kind in ipairs(kinds or migration.TARGETS) do
    local title = "arrive exactly in %s, or are rejected with cause #%s"
    busted.it(title:format(kind.name, kind.system), function()
      local target = kind.open()
      local result = command.kdtslua(migration.arguments(recipe(definitions, kind.engine), source,
        { url = kind.url and kind.url(target) or target.url }, "--yes"))
      assert(result.status == 0 or result.status == 4, result.stderr)
      judge_all(definitions, expected, target, kind, migration.read(result))
    end)
  end
end

return round_trip
