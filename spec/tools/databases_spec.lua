local databases = require "spec.support.databases"

local systems = { "mysql", "postgresql", "sqlite", databases.has_mysql8 and "mysql8" or nil }

for _, system in ipairs(systems) do
  describe("a private " .. system .. " database", function()
    it("gives rows back unambiguously", function()
      local database = databases[system]()
      local awkward = 'a\tb\nc <row>&amp;" 温度\n'
      database:run("CREATE TABLE t (n INT, a TEXT, b TEXT);"
        .. ("INSERT INTO t VALUES (1, '%s', NULL), (2, 'NULL', '')"):format(awkward))
      assert.same({ { awkward, false }, { "NULL", "" } },
        database:rows "SELECT a, b FROM t ORDER BY n")
      assert.same({ { "" } }, database:rows "SELECT b FROM t WHERE n = 2")
      assert.same({}, database:rows "SELECT b FROM t WHERE n = 3")
      assert.error_matches(function() database:run "SELECT * FROM absent" end, "absent")
    end)

    if system ~= "sqlite" then
      it("has limited users with passwords, also after a restart", function()
        local database = databases[system]()
        database:run "CREATE TABLE t (n INT)"
        local limited = database:as_new_user "p@ss'\\:/word"
        database:restart()
        assert.same({ { "1" } }, limited:rows "SELECT 1")
        assert.error_matches(function() limited:run "INSERT INTO t VALUES (1)" end, "denied")
        limited.password = "wrong"
        assert.has_error(function() limited:run "SELECT 1" end)
      end)
    end
  end)
end
