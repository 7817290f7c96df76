local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local support = require "spec.engine.preflight.support"

local series, values = support.series, support.values

describe("rows with one time and primary tags", function()
  local source = databases.mysql()
  source:run [[
    CREATE TABLE m12 (id INT PRIMARY KEY, device VARCHAR(16), ts DATETIME(6), v DOUBLE);
    INSERT INTO m12 VALUES (2, 'pump-1', '2024-05-01 10:00:00', 2),
      (1, 'pump-1', '2024-05-01 10:00:00', 1), (3, 'pump-1', '2024-05-01 10:00:01.0001', 3),
      (4, 'pump-1', '2024-05-01 10:00:01.0002', 4), (5, NULL, '2024-05-01 10:00:02', 5),
      (6, 'pump-2', NULL, 6);
    CREATE TABLE heap (device VARCHAR(8), ts DATETIME, v INT, KEY (v, ts, device));
    INSERT INTO heap VALUES ('a', '2024-01-01', 9), ('a', '2024-01-01', 1);
    CREATE TABLE big (id INT PRIMARY KEY, device INT, ts DATETIME, v INT) ENGINE = MyISAM;
    INSERT INTO big SELECT seq, 7, TIMESTAMP'2024-01-01 00:00:00' + INTERVAL seq % 25000 SECOND, seq
      FROM seq_50000_to_1]]

  local function after_first_run(target)
    source:run [[DROP TABLE IF EXISTS t; CREATE TABLE t (device INT, ts DATETIME, v INT);
      INSERT INTO t VALUES (1, '2024-01-01', 1), (1, '2024-01-02', 2)]]
    migration.expect(0, series "t", source, target)
    source:run [[DELETE FROM t WHERE v = 1; UPDATE t SET v = 20;
      INSERT INTO t VALUES (1, '2024-01-03', 3)]]
    return target
  end

  for _, kind in ipairs(support.SERIES_TARGETS) do
    it("M12: are accounted for in " .. kind.name, function()
      local target = kind.open()
      local blocked = migration.expect(3, series "m12", source, target)
      local repeated = support.findings(blocked, "duplicate-rows")[1]
      assert.same({ 1, 1 }, { repeated.count, #repeated.examples })
      assert.matches('duplicates = "first"', repeated.fix, 1, true)
      assert.matches("reject_unfit = true", support.findings(blocked, "unfit")[1].fix)
      local result =
        migration.expect(4, series "m12", source, target, "--duplicates", "last", "--reject-unfit")
      assert.same({ 6, 3, 2, 0, 1, true }, migration.counts(result.tables.m12))
      assert.same({ 2, 3, 4 }, values(target, "m12"))
    end)

    it("leave or replace the target's on an append to " .. kind.name, function()
      local target = after_first_run(kind.open())
      local function append(status, ...)
        return migration.expect(status, series "t", source, target, "--if-exists", "append", ...)
      end
      assert.equal(1, support.findings(append(3), "rows-exist")[1].count)
      assert.same({ 2, 1, 0, 0, 1, true },
        migration.counts(append(0, "--duplicates", "first").tables.t))
      assert.same({ 1, 2, 3 }, values(target, "t"))
      assert.same({ 2, 2, 0, 0, 0, true },
        migration.counts(append(0, "--duplicates", "last").tables.t))
      assert.same({ 1, 3, 20 }, values(target, "t"))
    end)
  end

  for which, least in pairs { first = 1, last = 25001 } do
    it(("keep the %s by the key, not by storage or batch"):format(which), function()
      local target = databases.sqlite()
      local result = migration.expect(0, series "big", source, target, "--duplicates", which)
      assert.same({ 50000, 25000, 0, 0, 25000, true }, migration.counts(result.tables.big))
      assert.same({ { tostring(least), tostring(least + 24999) } },
        target:rows "SELECT min(v), max(v) FROM big")
      migration.expect(0, series("big", "verify"), source, target, "--duplicates", which)
    end)
  end

  it("keep the first as stored where there is no key", function()
    local target = databases.sqlite()
    migration.expect(0, series "heap", source, target, "--duplicates", "first")
    assert.same({ 9 }, values(target, "heap"))
  end)

  it("are not mistaken for the target's own when an append is resumed", function()
    local target = after_first_run(databases.sqlite())
    target:run [[CREATE TRIGGER stop AFTER INSERT ON t WHEN new.v = 30000
      BEGIN INSERT INTO gone VALUES (abs(-9223372036854775807 - 1)); END; CREATE TABLE gone (n)]]
    source:run "INSERT INTO t SELECT seq, '2024-02-01', seq FROM seq_100_to_30000"
    local stopped = migration.expect(1, series "t", source, target, "--if-exists", "append",
      "--duplicates", "first")
    target:run "DROP TRIGGER stop"
    local resumed = support.resume(stopped.document.run)
    assert.same({ 29903, 29902, 0, 0, 1, true }, migration.counts(resumed.tables.t))
  end)

  it("cannot be chosen among on a relational target", function()
    local result = migration.expect(2, "mysql", source, databases.sqlite(), "--duplicates", "last")
    assert.matches("is for time%-series tables", result.stderr)
  end)
end)
