local command = require "spec.support.command"
local databases = require "spec.support.databases"
local dropping = require "spec.support.dropping"
local json = require("kdts.core").json
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"
local serve = require "spec.support.serve"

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
    ["a filter"] = { 'tables = { t = { where = "n > 1" } }', 4 },
    ["a range"] = { 'tables = { t = { time = "ts" } }, from = "2024-01-02", to = "2024-01-04"', 2 },
    ["a query"] = { 'tables = { q = { read = { sql = "SELECT DISTINCT n FROM t" } } }', 3 },
    ["duplicates"] = { [[engine = "timeseries", source_timezone = "UTC",
      tables = { t = { time = "ts", primary_tags = { "n" }, duplicates = "last" } }]], 6 },
    ["merged tables"] = { 'groups = { { match = "t*", into = "every", shard_tag = "part" } }', 8 },
    ["a row hook"] = { "tables = { t = { row = function(row) return row.id > 3 end } }", 6 },
  } do
    it("holds with " .. name, function()
      local source, recipe = filled("sqlite", [[INSERT INTO t SELECT 6, ts, n FROM t WHERE id = 5;
        CREATE TABLE t2 (id INT PRIMARY KEY, ts TIMESTAMP NOT NULL, n INT);
        INSERT INTO t2 SELECT * FROM t WHERE id < 3]]), migration.recipe(case[1])
      assert.equal(case[2], dropping.expect_caught(recipe, source, databases.sqlite()).counted)
      migration.expect(0, recipe, source, databases.sqlite())
    end)
  end

  it("holds for a time-series table of KaiwuDB, a range of it and none of it", function()
    local source = databases.kaiwudb "timeseries"
    local recipe = migration.recipe 'defaults = { time = "ts" }'
    migration.expect(0, "sqlite", filled "sqlite", source, "--time", "ts", "--primary-tags", "n",
      "--source-timezone", "UTC")
    assert.equal(2, dropping.expect_caught(recipe, source, databases.sqlite(), "--from",
      "2024-01-04T00:00:00Z").counted)
    migration.expect(0, recipe, source, databases.sqlite(), "--from", "2030-01-01T00:00:00Z")
  end)

  it("holds for the last shard", function()
    local source, target, path = filled "sqlite", databases.sqlite(), scratch.folder() .. "/p.json"
    command.kdtslua(migration.arguments({ "plan", migration.recipe "chunk_rows = 2" }, source,
      target, "-o", path))
    local function apply(shard)
      return migration.read(command.kdtslua({ "apply", path, "--shard", shard, "--yes", "--json" },
        { env = dropping.env() }))
    end
    apply "0/2"
    local last = apply "1/2"
    assert.equal(4, last.status)
    assert.matches("^the source counts 5 rows", last.tables.t.notes[1])
  end)

  it("holds for the rows of a replay", function()
    local source, target = filled "sqlite", databases.sqlite()
    target:run [[CREATE TABLE t (id INT PRIMARY KEY, ts TIMESTAMP, n INT);
      INSERT INTO t (id) VALUES (1), (2)]]
    local run = migration.expect(4, "sqlite", source, target, "--if-exists", "append").document.run
    target:run "DELETE FROM t WHERE id < 3"
    local result = command.kdtslua({ "replay", run, "--yes" }, { env = dropping.env() })
    assert.equal(4, result.status)
    assert.matches("the source counts 2 rows, but", result.stdout)
  end)

  it("holds for a job of serve", function()
    local source, target = filled "mysql", databases.postgresql()
    target:run "CREATE TABLE t (id INT PRIMARY KEY, n INT)"
    local server = serve.start({ "--rehearse", target.url }, { env = dropping.env() })
    finally(server.stop)
    local into = serve.datasource("KAIWUDB", target)
    into.isTarget = true
    local built = server.call("/datax/build", {
      source = serve.datasource("MYSQL", source),
      target = into,
      tables = { {
        source = { sourceType = "RDBMS", table = "t", column = "id,n" },
        target = { sourceType = "KAIWUDB", table = "t", column = "id,n" },
      } },
      data = { enable = true },
    })
    assert.equal(0, built.code, built.message)
    server.call("/datax/execute", built.data)
    local status = server.await(built.data[1])
    assert.equal("FAILED", status.status)
    assert.matches("the source counts 5 rows, but 4 were read", json.encode(status))
  end)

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
