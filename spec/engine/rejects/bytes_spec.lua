local databases = require "spec.support.databases"
local migration = require "spec.support.migration"

describe("a reject file", function()
  it("tells bytes from text that looks like their hex", function()
    local source = databases.mysql()
    source:run [[SET sql_mode = '';
      CREATE TABLE t (id INT PRIMARY KEY, day DATE, body BLOB);
      INSERT INTO t VALUES (1, '0000-00-00', 'A'), (2, '0000-00-00', NULL)]]
    local recipe = migration.recipe [[
      tables = { t = { row = function(row) row.body = row.body or "\\x41" return row end } }]]
    local result = migration.expect(4, recipe, source, databases.sqlite())
    local records = migration.rejects(result.tables.t)
    assert.same({ { hex = "41" }, "\\x41" }, { records[1].row.body, records[2].row.body })
  end)
end)
