local databases = require "spec.support.databases"
local migration = require "spec.support.migration"

describe("a plan's advice", function()
  it("offers once to set aside the rows of a zero time", function()
    local source = databases.mysql()
    source:run [[SET sql_mode = ''; CREATE TABLE t (at DATETIME NOT NULL, d INT NOT NULL, v INT);
      INSERT INTO t VALUES ('0000-00-00', 1, 1)]]
    local result = migration.expect(3, { "plan", "mysql_to_ts" }, source, databases.sqlite(),
      "--time", "at", "--primary-tags", "d")
    local fix = result.document.findings[1].fix
    assert.equal(1, select(2, fix:gsub("reject_unfit", "")), fix)
  end)

  for _, system in ipairs { "mysql", "postgresql", "sqlite", "kaiwudb" } do
    it(("says that read.split_by is for KDTS, and copies the table #%s"):format(system), function()
      local source = databases[system] "relational"
      source:run "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)"
      local recipe = migration.recipe 'tables = { t = { read = { split_by = "id" } } }'
      local result = migration.expect(0, recipe, source, databases.sqlite())
      assert.matches("read.split_by is for KDTS", result.stderr, 1, true)
      assert.equal(1, result.tables.t.written)
    end)
  end
end)
