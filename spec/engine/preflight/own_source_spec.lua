local databases = require "spec.support.databases"
local migration = require "spec.support.migration"

for scheme, open in pairs {
  postgresql = databases.postgresql,
  kaiwudb = function() return databases.kaiwudb "relational" end,
} do
  describe(("a %s database that is both source and target"):format(scheme), function()
    it("keeps its table, under whatever name the server goes, and may get a copy", function()
      local database = open()
      database:run "CREATE TABLE t (v INT4); INSERT INTO t VALUES (1)"
      local alias = { url = database.url:gsub("127%.0%.0%.1", "localhost") }
      for _, policy in ipairs { "replace", "append" } do
        assert.matches("onto itself",
          migration.expect(2, scheme, database, alias, "--if-exists", policy).stderr)
      end
      migration.expect(0, migration.recipe 'tables = { t = { name = "u" } }', database, alias)
      assert.same({ { "1" } }, database:rows "SELECT v FROM t")
    end)
  end)
end
