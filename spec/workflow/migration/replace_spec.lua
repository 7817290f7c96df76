local databases = require "spec.support.databases"
local migration = require "spec.support.migration"

describe("--if-exists replace", function()
  local source = databases.mysql()
  source:run [[
    CREATE TABLE parent (id INT AUTO_INCREMENT PRIMARY KEY, boss INT, CHECK (boss > 0),
      FOREIGN KEY (boss) REFERENCES parent (id));
    CREATE TABLE child (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES parent (id));
    CREATE VIEW ids AS SELECT id FROM parent;
    INSERT INTO parent VALUES (1, NULL)]]

  local function replace(status, target, ...)
    return migration.expect(status, "mysql", source, target, "--if-exists", "replace", ...).stderr
  end

  for _, system in ipairs { "postgresql", "kaiwudb" } do
    it("drops only what it makes again, on " .. system, function()
      local target = databases[system]("relational")
      assert.not_matches("DROP VIEW", replace(0, target, "--views"))
      assert.matches("drops these[^\n]*parent, child, view ids", replace(0, target, "--views"))
      assert.matches("make again: [^\n]*table child, view ids\n",
        replace(3, target, "--table", "parent"))

      target:run [[
        CREATE VIEW report AS SELECT id FROM ids;
        CREATE TABLE theirs (id INT4 PRIMARY KEY REFERENCES child (id))]]
      local said = replace(3, target, "--views")
      assert.matches("make again: view report\n", said)
      assert.matches("make again: [^\n]*table theirs\n", said)
      assert.same({ { "1" } }, target:rows "SELECT id FROM report")
    end)
  end

  it("sees dependents in other schemas, and those of a row type or a sequence", function()
    local target = databases.postgresql()
    replace(0, target)
    target:run [[
      CREATE SCHEMA other; CREATE MATERIALIZED VIEW other.child AS SELECT id FROM parent;
      CREATE TABLE history (old parent);
      DO $$ BEGIN EXECUTE format('CREATE TABLE shares (n INT DEFAULT nextval(%L))',
        pg_get_serial_sequence('parent', 'id')); END $$]]
    assert.matches("column old of table history, .*table shares, materialized view other.child",
      replace(3, target))
  end)
end)
