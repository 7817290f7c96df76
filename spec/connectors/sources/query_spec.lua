local databases = require "spec.support.databases"
local migration = require "spec.support.migration"

describe("read.sql", function()
  local source
  setup(function()
    source = databases.sqlite()
    source:run [[CREATE TABLE r (id INTEGER PRIMARY KEY, v TEXT, w TEXT);
      INSERT INTO r VALUES (1, 'a', 'x'), (2, 'b', 'y')]]
  end)

  local function migrate(status, tables)
    local target = databases.sqlite()
    return target, migration.expect(status, migration.recipe("tables = " .. tables), source, target)
  end

  it("fills the copied columns of a table in their order", function()
    local target = migrate(0,
      [[{ r = { only = { "id", "w" }, read = { sql = "SELECT id + 5, v || w FROM r -- all" } } }]])
    assert.same({ { "6", "ax" }, { "7", "by" } }, target:rows "SELECT id, w FROM r ORDER BY id")
  end)

  it("makes a table that the source lacks", function()
    local target = migrate(0, [[{ total = { read = { sql = "SELECT count(*) AS n FROM r;" } } }]])
    assert.same({ { "2" } }, target:rows "SELECT n FROM total")
  end)

  it("may be left out by --table", function()
    local recipe = migration.recipe [[tables = { "r", q = { read = { sql = "SELECT 1 AS n" } } }]]
    assert.is_nil(migration.expect(0, recipe, source, databases.sqlite(), "--table", "r").tables.q)
  end)

  it("refuses a query with too few columns", function()
    local _, result = migrate(2, [[{ r = { read = { sql = "SELECT id FROM r" } } }]])
    assert.matches("read.sql gives 1 of the columns, and 3 are copied", result.stderr, 1, true)
  end)
end)
