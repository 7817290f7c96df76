local command = require "spec.support.command"
local databases = require "spec.support.databases"
local dropping = require "spec.support.dropping"
local migration = require "spec.support.migration"

local ROWS = [[CREATE TABLE t (id INT PRIMARY KEY, ts TIMESTAMP NOT NULL, n INT);
  INSERT INTO t VALUES (1, '2024-01-01 00:00:00', 1), (2, '2024-01-02 00:00:00', 1),
    (3, '2024-01-03 00:00:00', 2), (4, '2024-01-04 00:00:00', 2), (5, '2024-01-05 00:00:00', 3);]]

local function filled(system, more)
  local source = databases[system]()
  source:run(ROWS .. (more or ""))
  return source
end

local function dropped(recipe, source, target, ...)
  return migration.read(command.kdtslua(migration.arguments(recipe, source, target, ...),
    { env = dropping.env() }))
end

describe("the source's own count", function()
  for _, system in ipairs { "mysql", "postgresql", "sqlite", "kaiwudb" } do
    it("catches a reader of " .. system .. " that drops rows", function()
      local source, recipe = filled(system), migration.recipe ""
      local result = dropping.expect_caught(recipe, source, databases.sqlite())
      assert.same({ 5, 4 }, { result.counted, result.read })
      migration.expect(0, recipe, source, databases.sqlite())
    end)
  end

  for name, case in pairs {
    ["a filter"] = { 'tables = { t = { where = "n > 1" } }', 3 },
    ["a range"] = { 'tables = { t = { time = "ts" } }, from = "2024-01-02", to = "2024-01-04"', 2 },
    ["a query"] = { 'tables = { q = { read = { sql = "SELECT DISTINCT n FROM t" } } }', 3 },
    ["a row hook"] = { "tables = { t = { row = function(row) return row.id > 3 end } }", 5 },
  } do
    it("holds with " .. name, function()
      local source, recipe = filled "sqlite", migration.recipe(case[1])
      assert.equal(case[2], dropping.expect_caught(recipe, source, databases.sqlite()).counted)
      migration.expect(0, recipe, source, databases.sqlite())
    end)
  end

  it("keeps the old table, even with --no-verify", function()
    local source, target = filled "sqlite", databases.sqlite()
    migration.expect(0, "sqlite", source, target)
    dropping.expect_caught("sqlite", source, target, "--if-exists", "replace")
    dropping.expect_caught("sqlite", source, target, "--if-exists", "replace", "--no-verify")
    assert.same({ { "5" } }, target:rows "SELECT count(*) FROM t")
  end)

  it("fails check and verify, and keeps a repair from deleting what was missed", function()
    local source, target = filled "sqlite", databases.sqlite()
    local checked = dropped({ "check", "sqlite" }, source, target)
    assert.equal(4, checked.status)
    assert.same({ "the source counts 5 rows, but 4 were read" }, checked.tables.t.notes)
    dropping.expect_caught("sqlite", source, target)
    assert.equal(4, dropped({ "verify", "sqlite" }, source, target).status)
    migration.expect(0, { "verify", "sqlite" }, source, target, "--repair")
    target:run "UPDATE t SET n = 9 WHERE id = 5"
    assert.equal(4, dropped({ "verify", "sqlite" }, source, target, "--repair", "--yes").status)
    assert.same({ { "5", "9" } }, target:rows "SELECT count(*), sum(n) FROM t")
  end)
end)
