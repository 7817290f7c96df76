local command = require "spec.support.command"
local databases = require "spec.support.databases"
local lfs = require "lfs"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"

describe("a migration", function()
  local source = databases.mysql()
  source:run [[
    CREATE TABLE readings (id INT PRIMARY KEY, taken_at DATETIME NOT NULL, device_id INT NOT NULL,
      site VARCHAR(8), temp_f DOUBLE, ok TINYINT(1), debug_blob BLOB);
    INSERT INTO readings VALUES (1, '2023-12-31 23:59:59', 7, 'north', 32, 0, 'x'),
      (2, '2024-06-01 08:00:00', 7, 'north', 212, 1, 'y');
    CREATE TABLE z_parent (id INT AUTO_INCREMENT PRIMARY KEY, born DATE NOT NULL);
    CREATE TABLE a_child (id INT PRIMARY KEY, parent INT REFERENCES z_parent (id));
    SET sql_mode = '';
    INSERT INTO z_parent VALUES (1, '2001-02-03'), (2, '0000-00-00');
    INSERT INTO a_child VALUES (1, 1), (2, 2)]]

  it("follows a site's recipe", function()
    local target = databases.kaiwudb "timeseries"
    migration.expect(0, migration.recipe [[
      engine = "timeseries", source_timezone = "Asia/Shanghai", types = { ["tinyint(1)"] = "BOOL" },
      tables = { readings = {
        time = "taken_at", primary_tags = { "device_id" }, tags = { "site" },
        where = "taken_at >= '2024-01-01'",
        columns = { debug_blob = false, temp_f = { name = "temp_c", sql = "(temp_f - 32) / 1.8" } },
        add = { plant = 7 },
      } }]], source, target)
    assert.same({ { "2024-06-01 00:00:00+00:00", "100", "t", "7", "north" } },
      target:rows "SELECT taken_at, temp_c, ok, plant, site FROM readings")
  end)

  it("runs hooks and SQL around its steps", function()
    local target, log = databases.sqlite(), scratch.file("log", "")
    migration.expect(0, migration.recipe(([[
      tables = { "readings" },
      pre_sql = "CREATE TABLE audit AS SELECT count(*) AS n FROM readings",
      post_sql = "INSERT INTO audit SELECT count(*) FROM readings",
      hooks = {
        after_plan = function(c) io.open(%q, "a"):write(c.plan.tables[1].name, " "):close() end,
        after_copy = function(c) io.open(%q, "a"):write(c.result.tables[1].written):close() end,
      }]]):format(log, log)), source, target)
    assert.equal("readings 2", scratch.read(log))
    assert.same({ { "0" }, { "2" } }, target:rows "SELECT n FROM audit")
  end)

  it("sets a bad row aside, and lists the constraint that then fails", function()
    local target = databases.postgresql()
    local result =
      migration.expect(4, "mysql", source, target, "--table", "z_parent", "--table", "a_child")
    assert.same({ 2, 1, 1, 0, 0, true }, migration.counts(result.tables.z_parent))
    local reject = migration.rejects(result.tables.z_parent)[1]
    assert.same({ { id = "2" }, "born", "0000-00-00" }, { reject.key, reject.column, reject.value })
    assert.matches("FOREIGN KEY", result.document.notes[1])
    assert.same({ { "a_child" }, { "z_parent" } },
      target:rows "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")
  end)

  it("fills parents first where foreign keys are in force", function()
    local target = databases.postgresql()
    local recipe = migration.recipe 'tables = { "a_child", "z_parent" }'
    migration.expect(0, recipe, source, target, "--mode", "schema")
    local child = migration.expect(4, recipe, source, target, "--mode", "data").tables.a_child
    assert.same({ 2, 1, 1, 0, 0, true }, migration.counts(child))
    assert.matches("foreign key", migration.rejects(child)[1].reason)
  end)

  it("sees a value that the target changed", function()
    local result = migration.expect(4, migration.recipe [[
      tables = { "readings" },
      pre_sql = "CREATE TRIGGER t AFTER INSERT ON readings BEGIN "
        .. "UPDATE readings SET temp_f = 32.00000000000001 WHERE id = 1; END"]],
      source, databases.sqlite())
    assert.same({ 2, 2, 0, 0, 0, false }, migration.counts(result.tables.readings))
  end)

  it("writes nothing without --yes, and saves the plan without the password", function()
    local target, folder = databases.sqlite(), scratch.folder()
    local result = command.kdtslua(
      migration.arguments("mysql", source:as_new_user "hunter22", target), { cwd = folder })
    assert.equal(3, result.status)
    assert.is_nil(lfs.attributes(target.path))
    local saved = scratch.read(folder .. "/" .. result.stderr:match "%.kdtslua/plans/%S+%.json")
    assert.matches("CREATE TABLE", saved)
    assert.not_matches("hunter22", saved)
  end)

  it("tests both connections first", function()
    local nobody = { url = source.url:gsub("root@", "nobody:wrong@") }
    local result = migration.expect(1, "mysql", nobody, { url = "sqlite:/no/such/folder/x.db" })
    assert.matches("Access denied.*no such folder", result.stderr)
  end)
end)
