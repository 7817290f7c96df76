-- A catch-up or a repair that exits 0 has made the tables equal, and left the target usable.
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"

local expect = migration.expect

local function assert_same(source, target, sql)
  assert.same(source:rows(sql), target:rows(sql))
end

local function repair(status, recipe, source, target)
  return expect(status, { "verify", recipe, "--repair", "--confirm", "YES" }, source, target)
end

describe("a catch-up", function()
  local function loaded(status, rows)
    local source, target = databases.mysql(), databases.sqlite()
    local recipe = migration.recipe 'defaults = { cursor = "id", look_back = 0 }'
    source:run([[SET sql_mode = ''; CREATE TABLE t (id INT PRIMARY KEY, day DATE);
      INSERT INTO t SELECT 2 * seq, NULL FROM seq_1_to_5;]] .. (rows or ""))
    expect(status, recipe, source, target)
    return recipe, source, target
  end

  it("fixes what its cursor missed, and deletes only after a YES", function()
    local recipe, source, target = loaded(0)
    source:run [[UPDATE t SET day = '2024-01-01' WHERE id = 2; DELETE FROM t WHERE id = 4;
      INSERT INTO t VALUES (5, NULL), (11, NULL)]]
    local quick = expect(0, recipe, source, target, "--catch-up", "--no-verify", "--confirm", "YES")
    assert.same({ 1, 0 }, { quick.tables.t.new, quick.tables.t.updated })
    assert.is_nil(quick.stderr:lower():find "verified")
    assert.is_not_true(quick.tables.t.verified)
    local found = expect(4, recipe, source, target, "--catch-up").tables.t
    assert.same({ 1, 1, 1, "4" },
      { found.new, found.updated, #found.differences, found.differences[1].examples[1].key.id })
    expect(0, recipe, source, target, "--catch-up", "--if-exists", "append", "--confirm", "YES")
    assert.same({ { "7" } }, target:rows "SELECT count(*) FROM t")
    assert.is_true(
      expect(0, recipe, source, target, "--catch-up", "--confirm", "YES").tables.t.verified)
    assert_same(source, target, "SELECT * FROM t ORDER BY id")
  end)

  local BAD_ROW = "SET sql_mode = ''; INSERT INTO t VALUES (%d, '0000-00-00'), (20, NULL)"
  for _, case in ipairs {
    { "the load", status = 4, before = BAD_ROW:format(3) },
    { "the cursor", status = 0, after = BAD_ROW:format(11), option = "--no-verify" },
    { "the comparison", status = 0, after = BAD_ROW:format(3) },
  } do
    it(("exits 4 until a row arrives that %s rejected"):format(case[1]), function()
      local recipe, source, target = loaded(case.status, case.before)
      if case.after then
        source:run(case.after)
        local first = expect(4, recipe, source, target, "--catch-up", case.option).tables.t
        assert.same({ 1, 1 }, { first.rejected, #migration.rejects(first) })
      end
      assert.equal(1,
        expect(4, recipe, source, target, "--catch-up", "--no-verify").tables.t.rejected)
      source:run "UPDATE t SET day = NULL"
      expect(0, recipe, source, target, "--catch-up", "--no-verify")
      assert_same(source, target, "SELECT * FROM t ORDER BY id")
    end)
  end

  it("does not let a late point overwrite a verified one", function()
    local source, target = databases.sqlite(), databases.sqlite()
    local recipe = migration.recipe [[engine = "timeseries",
      defaults = { time = "at", primary_tags = { "dev" } }]]
    source:run [[CREATE TABLE t (at DATETIME, dev INT, v INT);
      INSERT INTO t VALUES ('2024-01-01 00:00:00', 1, 1), ('2024-02-01 00:00:00', 1, 2)]]
    expect(0, recipe, source, target)
    source:run "INSERT INTO t VALUES ('2024-01-01 00:00:00', 1, 3), ('2024-01-02 00:00:00', 1, 4)"
    expect(4, recipe, source, target, "--catch-up")
    assert.same({ { "1" }, { "4" }, { "2" } }, target:rows "SELECT v FROM t ORDER BY at")
  end)

  for _, system in ipairs { "sqlite", "postgresql" } do
    it("takes the nanosecond tables of a rehearsal on " .. system, function()
      local source, target = databases.mysql(), databases[system] "timeseries"
      local roles = 'engine = "timeseries", defaults = { time = "ts", primary_tags = { "d" }, %s }'
      source:run [[CREATE TABLE t (ts DATETIME(6), d INT, seen DATETIME(6));
        INSERT INTO t VALUES ('2024-01-01 00:00:00.000001', 1, NULL)]]
      local fine = migration.recipe(roles:format [[types = { datetime = "TIMESTAMPTZ(9)" }]])
      expect(0, fine, source, target)
      for day, recipe in ipairs { fine, migration.recipe(roles:format "") } do
        source:run(("INSERT INTO t VALUES ('2024-02-0%d', 1, '2024-01-01')"):format(day))
        assert.equal(1, expect(0, recipe, source, target, "--catch-up").tables.t.new)
      end
      assert.same({ { "1706832000000000000" } }, target:rows "SELECT max(ts) FROM t")
    end)
  end
end)

for _, system in ipairs { "sqlite", "postgresql", "kaiwudb" } do
  describe("on " .. system .. " #" .. system, function()
    local source, target
    before_each(function() source, target = databases.mysql(), databases[system] "relational" end)

    local function next_id()
      target:run "INSERT INTO orders (item) VALUES ('mine')"
      local id = target:rows "SELECT id FROM orders WHERE item = 'mine'"[1][1]
      target:run "DELETE FROM orders WHERE item = 'mine'"
      return tonumber(id)
    end

    local ORDERS = [[CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY, item VARCHAR(20));
      INSERT INTO orders (item) VALUES ('gasket'), ('flange')]]

    it("a sequence follows a catch-up, is checked and repaired, and never goes back", function()
      source:run(ORDERS)
      expect(0, "mysql", source, target)
      source:run "INSERT INTO orders (item) VALUES ('bolt'), ('nut')"
      expect(0, "mysql", source, target, "--catch-up", "--no-verify")
      assert.equal(5, next_id())
      target:run(system == "sqlite" and "UPDATE sqlite_sequence SET seq = 3"
        or ("SELECT setval(%s, 4, false)"):format(target:rows [[SELECT column_default
          FROM information_schema.columns WHERE table_name = 'orders' AND column_name = 'id'
          ]][1][1]:match "'.*'"))
      assert.equal("sequence",
        expect(4, { "verify", "mysql" }, source, target).tables.orders.differences[1].kind)
      expect(0, { "verify", "mysql", "--repair" }, source, target)
      assert.same({ 5, 6 }, { next_id(), next_id() })
      expect(0, "mysql", source, target, "--catch-up")
      assert.equal(7, next_id())
    end)

    if system ~= "sqlite" then
      it("a load advances the sequence of a table that exists, in its own steps", function()
        source:run(ORDERS .. "; INSERT INTO orders VALUES (25, 'bolt')")
        target:run [[CREATE SEQUENCE "Their numbers" INCREMENT BY 10 START WITH 3]]
        target:run [[CREATE TABLE orders (
          id INT8 PRIMARY KEY DEFAULT nextval('"Their numbers"'), item VARCHAR(20))]]
        expect(0, "mysql", source, target, "--mode", "data")
        assert.equal(33, next_id())
      end)
    end

    it("rows trade unique values, while their children stay", function()
      source:run [[CREATE TABLE lockers (id INT PRIMARY KEY, slot INT NOT NULL UNIQUE,
          code CHAR(1) NOT NULL UNIQUE, day DATE NOT NULL, tag INT UNIQUE, UNIQUE (day));
        CREATE TABLE loans (id INT PRIMARY KEY, locker INT,
          FOREIGN KEY (locker) REFERENCES lockers (id) ON DELETE CASCADE);
        INSERT INTO lockers SELECT seq, seq, seq, DATE'2024-01-01' + INTERVAL seq DAY, seq
          FROM seq_1_to_3;
        INSERT INTO loans VALUES (1, 1), (2, 2), (3, 3)]]
      expect(0, "mysql", source, target)
      local function rotate(by)
        source:run(([[SET foreign_key_checks = 0; DELETE FROM lockers;
          INSERT INTO lockers SELECT seq, n, n, DATE'2024-01-01' + INTERVAL n DAY, n
            FROM (SELECT seq, (seq + %d) %% 3 + 1 AS n FROM seq_1_to_3) AS s]]):format(by))
      end
      local ALL = "SELECT l.* FROM lockers AS l JOIN loans ON locker = l.id ORDER BY l.id"
      rotate(0)
      assert.equal(3,
        expect(0, "mysql", source, target, "--catch-up", "--no-verify").tables.lockers.updated)
      assert_same(source, target, ALL)
      rotate(1)
      repair(0, "mysql", source, target)
      assert_same(source, target, ALL)
    end)

    it("a row keeps its values while one that only the target has is in its way", function()
      source:run [[CREATE TABLE t (id INT PRIMARY KEY, slot INT NOT NULL UNIQUE,
          CHECK (slot BETWEEN 1 AND 5));
        INSERT INTO t SELECT seq, seq FROM seq_1_to_5]]
      expect(0, "mysql", source, target)
      source:run "DELETE FROM t; INSERT INTO t VALUES (1, 2), (2, 1), (3, 4), (4, 5)"
      assert.equal(2, expect(4, "mysql", source, target, "--catch-up").tables.t.rejected)
      assert.same({ { "2" }, { "1" }, { "3" }, { "4" }, { "5" } },
        target:rows "SELECT slot FROM t ORDER BY id")
      local done = expect(0, "mysql", source, target, "--catch-up", "--confirm", "YES").tables.t
      assert.same({ 0, 2 }, { done.rejected, done.updated })
      assert.is_not_string(done.reject_file)
      assert_same(source, target, "SELECT * FROM t ORDER BY id")
    end)

    if system == "sqlite" then return end

    it("rows that refer to each other are loaded, caught up and deleted", function()
      source:run [[CREATE TABLE teams (id INT PRIMARY KEY, lead_id INT);
        CREATE TABLE people (id INT PRIMARY KEY, team_id INT NOT NULL, boss INT NOT NULL,
          FOREIGN KEY (team_id) REFERENCES teams (id), FOREIGN KEY (boss) REFERENCES people (id));
        ALTER TABLE teams ADD FOREIGN KEY (lead_id) REFERENCES people (id)]]
      local function change(sql) source:run("SET foreign_key_checks = 0; " .. sql) end
      local function assert_equal()
        assert_same(source, target, "SELECT * FROM teams ORDER BY id")
        assert_same(source, target, "SELECT * FROM people ORDER BY id")
      end
      change "INSERT INTO teams VALUES (1, 7); INSERT INTO people VALUES (7, 1, 8), (8, 1, 7)"
      expect(0, "mysql", source, target, "--mode", "schema")
      expect(0, "mysql", source, target, "--mode", "data")
      assert_equal()
      change [[INSERT INTO teams VALUES (2, 9); UPDATE teams SET lead_id = 9 WHERE id = 1;
        INSERT INTO people VALUES (9, 2, 9)]]
      expect(0, "mysql", source, target, "--catch-up", "--no-verify")
      assert_equal()
      change [[DELETE FROM teams; DELETE FROM people;
        INSERT INTO teams VALUES (3, 5); INSERT INTO people VALUES (5, 3, 5)]]
      repair(0, "mysql", source, target)
      assert_equal()
    end)

    it("a catch-up sees what its own fixes did to the rows that refer to them", function()
      local recipe = migration.recipe 'defaults = { cursor = "id", look_back = 0 }'
      source:run [[CREATE TABLE p (id INT PRIMARY KEY, code INT NOT NULL UNIQUE);
        CREATE TABLE c (id INT PRIMARY KEY, code INT,
          FOREIGN KEY (code) REFERENCES p (code) ON UPDATE CASCADE);
        INSERT INTO p VALUES (1, 1), (2, 2), (3, 3); INSERT INTO c VALUES (1, 1), (2, 3)]]
      expect(0, recipe, source, target)
      source:run [[SET foreign_key_checks = 0; DELETE FROM p WHERE id < 3;
        INSERT INTO p VALUES (1, 2), (2, 1)]]
      assert.is_false(expect(4, recipe, source, target, "--catch-up").tables.c.verified)
      expect(0, recipe, source, target, "--catch-up")
      assert_same(source, target, "SELECT * FROM c ORDER BY id")
    end)

    it("a row whose parent never comes is rejected, and does not stay in part", function()
      source:run [[CREATE TABLE t (id INT PRIMARY KEY, boss INT,
        FOREIGN KEY (boss) REFERENCES t (id))]]
      expect(0, "mysql", source, target, "--mode", "schema")
      source:run "SET foreign_key_checks = 0; INSERT INTO t VALUES (1, 2), (2, NULL), (3, 99)"
      local result = expect(4, "mysql", source, target, "--mode", "data").tables.t
      assert.same({ 3, 2, 1, 0, 0, true }, migration.counts(result))
      assert.matches("foreign key", migration.rejects(result)[1].reason)
      assert_same(source, target, "SELECT * FROM t WHERE id < 3 ORDER BY id")
      assert.same({ { "2" } }, target:rows "SELECT count(*) FROM t")
    end)
  end)
end
