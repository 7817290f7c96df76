-- A default that means something else in the target changes rows long after the migration.
local column_types = require "spec.engine.properties.column_types"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local oracle = require "spec.engine.properties.oracle"

local INSERT = "INSERT INTO t (at, id) VALUES ('2024-01-01 00:00:00', 1)"

describe("extreme values as defaults", function()
  local definition = { name = "t", columns = { { name = "id", family = "number" } } }
  local source, expected

  lazy_setup(function()
    local lines = { "id INT", "at DATETIME" }
    for _, type in ipairs(column_types "mariadb") do
      local is_short = type.key or type.time or type.family == "float" or type.family == "span"
      for _, value in ipairs(is_short and not type.definition:find "^ENUM" and type.edges or {}) do
        local name = ("%s_%d_"):format(type.definition:lower():match "%w+", #lines)
        table.insert(definition.columns, { name = name, family = type.family })
        table.insert(lines, ("%s %s NULL DEFAULT %s"):format(name, type.definition, value))
      end
    end
    source = databases.mysql()
    source:run(("SET time_zone = '+00:00'; CREATE TABLE t (%s); %s"):format(
      table.concat(lines, ", "), INSERT))
    expected = oracle.read(source, "mysql", definition)["1"]
  end)

  for _, kind in ipairs(migration.TARGETS) do
    it(("are the same in %s, or listed as left out #%s"):format(kind.name, kind.system), function()
      local target = kind.open()
      local recipe = kind.engine == "relational" and "mysql"
        or { "mysql_to_ts", "--time", "at", "--primary-tags", "id" }
      local result = migration.expect(0, recipe, source, target, "--mode", "schema", "--verbose")
      target:run(INSERT)
      local wrong = {}
      for index, value in ipairs(oracle.read(target, kind.system, definition)["1"]) do
        local name = definition.columns[index].name
        local is_listed = not value and result.stderr:find("default[^\n]* " .. name)
        if value ~= expected[index] and not is_listed then
          wrong[#wrong + 1] = ("%s is %q, not %q"):format(name, value, expected[index])
        end
      end
      assert.equal("", table.concat(wrong, "\n"))
    end)
  end
end)
