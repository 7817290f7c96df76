local command = require "spec.support.command"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"

local function counts(each) return { each.new, each.updated, each.unchanged, each.verified } end

describe("rows that turn up behind the cursor (P03)", function()
  local function late_rows(look_back)
    local source, target = databases.postgresql(), databases.sqlite()
    local recipe = migration.recipe(
      ('defaults = { cursor = "changed_at", look_back = %q }'):format(look_back))
    source:run [[CREATE TABLE late (id int PRIMARY KEY, changed_at timestamptz NOT NULL, v int);
      INSERT INTO late VALUES (1, '2024-05-01 10:00:00+00', 10), (2, '2024-05-01 10:00:05+00', 20)]]
    migration.expect(0, recipe, source, target)
    source:run [[INSERT INTO late VALUES (3, '2024-05-01 10:00:05+00', 30),
      (4, '2024-05-01 10:00:03+00', 40), (5, '2024-05-01 10:00:09+00', 50)]]
    migration.expect(0, recipe, source, target, "--catch-up", "--no-verify")
    return target:rows("SELECT group_concat(id) FROM late")[1][1], recipe, source, target
  end

  it("all arrive once with a look-back", function()
    assert.equal("1,2,3,4,5", (late_rows "5s"))
  end)

  it("arrive when a clock west of UTC goes back", function()
    local source, target = databases.postgresql(), databases.sqlite()
    local recipe = migration.recipe 'defaults = { cursor = "at" }'
    local insert = "INSERT INTO t VALUES (%d, now() AT TIME ZONE 'UTC' - interval '%d hours')"
    source:run("CREATE TABLE t (id int PRIMARY KEY, at timestamp NOT NULL);" .. insert:format(1, 7))
    migration.expect(0, recipe, source, target)
    source:run(insert:format(2, 8))
    local result = migration.expect(0, recipe, source, target, "--catch-up", "--no-verify")
    assert.equal(1, result.tables.t.new)
  end)

  it("are named by verify without one", function()
    local ids, recipe, source, target = late_rows "0s"
    assert.equal("1,2,3,5", ids)
    local found = migration.expect(4, { "verify", recipe }, source, target).tables.late
    assert.equal("4", found.differences[1].examples[1].key.id)
  end)
end)

for _, kind in ipairs(migration.TARGETS) do
  describe("a catch-up into " .. kind.name, function()
    it("writes what is new or changed, and a repair fixes the rest", function()
      local source, target = databases.mysql(), kind.open()
      local recipe = migration.recipe(('engine = %q, defaults = { cursor = "at", %s }'):format(
        kind.engine, kind.engine == "timeseries" and 'time = "ts", primary_tags = { "d" }' or ""))
      source:run [[CREATE TABLE t (ts DATETIME(6), d VARCHAR(8), v INT, at DATETIME,
          PRIMARY KEY (ts, d));
        INSERT INTO t SELECT TIMESTAMP'2024-01-01 00:00:00.25' + INTERVAL seq HOUR, 'it''s', seq,
          TIMESTAMP'2024-01-01 00:00:00' + INTERVAL seq HOUR FROM seq_1_to_9]]
      migration.expect(0, recipe, source, target)
      source:run [[UPDATE t SET v = NULL, at = '2024-02-01' WHERE v = 2;
        INSERT INTO t VALUES ('2024-03-01', 'b', 10, NULL), ('2024-03-02', 'b', 11, '2900-01-01')]]
      local result = migration.expect(0, recipe, source, target, "--catch-up")
      assert.same({ 2, 1, 1, true }, counts(result.tables.t))
      assert.matches("at is NULL in 1 row.*future", table.concat(result.document.notes))
      source:run "UPDATE t SET v = 30, at = '2024-02-02' WHERE v = 3"
      result = migration.expect(0, recipe, source, target, "--catch-up")
      assert.same({ 0, 1, 3, true }, counts(result.tables.t))

      source:run [[DELETE FROM t WHERE v IN (4, 5); UPDATE t SET v = 60 WHERE v = 6;
        INSERT INTO t VALUES ('2020-01-01', 'c', 0, '2020-01-01')]]
      local repair = { "verify", "--repair", recipe }
      result = migration.expect(3, repair, source, target)
      assert.matches("1 to add, 1 to overwrite, 2 to delete", result.stderr)
      assert.same({ { "11" } }, target:rows "SELECT count(*) FROM t")
      result = migration.expect(0, repair, source, target, "--confirm", "YES")
      assert.same({ 10, true }, { result.tables.t.written, result.tables.t.verified })
    end)

    if kind.engine == "relational" then
      it("adds what a keyless table lacks, and a repair fixes it row for row", function()
        local source, target = databases.mysql(), kind.open()
        source:run "CREATE TABLE k (v INT); INSERT INTO k VALUES (1), (1), (1), (2), (NULL)"
        migration.expect(0, "mysql", source, target)
        source:run "INSERT INTO k VALUES (1), (NULL)"
        assert.equal(2, migration.expect(0, "mysql", source, target, "--catch-up").tables.k.new)
        source:run "UPDATE k SET v = 4 WHERE v = 2"
        migration.expect(4, "mysql", source, target, "--catch-up", "--no-verify")
        migration.expect(0, "mysql", source, target, "--catch-up", "--confirm", "YES")
        source:run "DELETE FROM k; INSERT INTO k VALUES (1), (2), (2), (3)"
        migration.expect(0, { "verify", "mysql" }, source, target, "--repair", "--confirm", "YES")
        assert.same({ { "1" }, { "2" }, { "2" }, { "3" } },
          target:rows "SELECT v FROM k ORDER BY v")
      end)
    end
  end)
end

describe("a catch-up", function()
  for _, system in ipairs { "kaiwudb", "sqlite", "postgresql" } do
    it("reports a changed tag, which a repair sets, on " .. system, function()
      local source, target = databases.mysql(), databases[system] "timeseries"
      local recipe = migration.recipe [[engine = "timeseries",
        defaults = { time = "ts", primary_tags = { "d" }, tags = { "site" } }]]
      source:run [[CREATE TABLE t (ts DATETIME, d INT, site CHAR(5), v INT);
        INSERT INTO t VALUES ('2024-01-01', 1, 'north', 1)]]
      migration.expect(0, recipe, source, target)
      source:run "UPDATE t SET site = 'south'; INSERT INTO t VALUES ('2024-01-02', 1, 'south', 2)"
      local result = migration.expect(4, recipe, source, target, "--catch-up")
      assert.matches("2 rows with a changed tag", result.tables.t.notes[1])
      migration.expect(0, { "verify", recipe }, source, target, "--repair")
    end)
  end

  it("finds a series' position on the target, and keeps one for merged shards", function()
    local source, target = databases.mysql(), databases.kaiwudb "timeseries"
    local recipe = migration.recipe [[engine = "timeseries",
      groups = { { match = "s_*", into = "s", shard_tag = "shard" } },
      defaults = { time = "ts", primary_tags = { "d" } }]]
    source:run [[CREATE TABLE t (ts DATETIME, d INT, v INT);
      INSERT INTO t SELECT DATE'2024-01-01' + INTERVAL seq WEEK, 1, seq FROM seq_1_to_9;
      CREATE TABLE s_1 SELECT * FROM t; CREATE TABLE s_2 SELECT ts, 2 AS d, v FROM t]]
    migration.expect(0, recipe, source, target)
    source:run [[INSERT INTO t VALUES ('2024-06-01', 1, 0);
      INSERT INTO s_2 VALUES ('2024-06-01', 2, 0)]]
    local elsewhere = migration.read(command.kdtslua(
      migration.arguments(recipe, source, target, "--yes", "--catch-up", "--table", "t"),
      { env = { KDTSLUA_STATE_DIR = scratch.folder() } }))
    assert.same({ 1, 0, 1, true }, counts(elsewhere.tables.t))
    local result = migration.expect(0, recipe, source, target, "--catch-up")
    assert.same({ 1, 0, 2, true }, counts(result.tables.s))
  end)

  local function loaded()
    local source, target = databases.mysql(), databases.sqlite()
    local recipe = migration.recipe [[defaults = { cursor = "id", look_back = 0 },
      pre_sql = "DELETE FROM t"]]
    source:run [[SET sql_mode = ''; CREATE TABLE t (id INT PRIMARY KEY, day DATE);
      INSERT INTO t SELECT seq, NULL FROM seq_1_to_5]]
    migration.expect(0, recipe, source, target)
    return recipe, source, target
  end

  it("runs no pre_sql, and leaves its rejects replayable", function()
    local recipe, source, target = loaded()
    source:run "SET sql_mode = ''; INSERT INTO t VALUES (6, '0000-00-00')"
    local result = migration.expect(4, recipe, source, target, "--catch-up", "--no-verify")
    assert.same({ 2, 1 }, { result.tables.t.read, result.tables.t.rejected })
    source:run "UPDATE t SET day = NULL"
    local replay = command.kdtslua { "replay", result.document.run, "--reread", "--yes" }
    assert.equal(0, replay.status, replay.stdout .. replay.stderr)
    assert.same({ { "6" } }, target:rows "SELECT count(*) FROM t")
  end)

  for _, status in ipairs { 4, 0 } do
    it(("follows a rejected row until it arrives, and exits %d"):format(status), function()
      local recipe, source, target = loaded()
      source:run "SET sql_mode = ''; INSERT INTO t VALUES (6, '0000-00-00'), (7, NULL)"
      local process = command.start(
        migration.arguments(recipe, source, target, "--yes", "--follow", "--interval", "0.1"))
      local function await(words)
        assert(command.wait_until(function() return process:output().stderr:find(words) end, 30),
          process:output().stderr)
      end
      await "0 new, 0 updated, 1 rejected; lag"
      if status == 0 then
        source:run "UPDATE t SET day = NULL"
        await "1 new, 0 updated, 0 rejected; lag"
      end
      process:kill "sigint"
      local result = process:wait()
      assert.equal(status, result.status)
      assert.is_nil(result.stderr:lower():find "verified")
    end)
  end

  it("follows with no saved position, through a restart, until Ctrl-C", function()
    local recipe, source, target = loaded()
    local state = scratch.folder()
    local process = command.start(
      migration.arguments(recipe, source, target, "--yes", "--follow", "--interval", "0.1"),
      { env = { KDTSLUA_STATE_DIR = state, KDTSLUA_RETRY_SECONDS = "0" } })
    local function await(words)
      assert(command.wait_until(function() return process:output().stderr:find(words) end, 30),
        process:output().stderr)
    end
    await "0 new, 0 updated, 0 rejected; lag"
    source:restart()
    source:run "INSERT INTO t VALUES (6, NULL)"
    await "1 new"
    process:kill "sigint"
    local result = migration.read(process:wait())
    assert.same({ 0, 1 }, { result.status, result.tables.t.new })
    assert.equal(result.document.run .. "\n", command.check { "ls", state .. "/runs" })
  end)
end)
