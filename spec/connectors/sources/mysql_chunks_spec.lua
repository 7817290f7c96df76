local core = require "kdts.core"
local scratch = require "spec.support.scratch"
local support = require "spec.connectors.sources.support"

-- A column to cut on, and values for it.
local KEYS = {
  { "BIGINT", "-9223372036854775808, -1, 0, 9223372036854775807" },
  { "BIGINT UNSIGNED", "0, 9223372036854775807, 9223372036854775808, 18446744073709551615" },
  { "DECIMAL(40,20)", "-1, 1.00000000000000000001, 1.00000000000000000002" },
  { "FLOAT", "-3e38, 0.1, 0.100000009, 16777215" },
  { "DOUBLE", "-1.7976931348623157e308, 5e-324, 0.3e0, 0.30000000000000004e0" },
  { "BIT(64)", "0, 49, 9223372036854775808, 18446744073709551615" },
  { "YEAR", "0, 1901, 2000, 2155" },
  { "DATE", "'0000-00-00', '2019-00-00', '2019-02-31', '2019-03-01', '9999-12-31'" },
  { "DATETIME(6)", "'0000-00-00', '2024-01-01 00:00:00.000001', '2024-01-01 00:00:00.000002'" },
  { "TIMESTAMP(3)", "'0000-00-00', '2024-11-03 05:30:00.001', '2024-11-03 06:30:00.001'" },
  { "TIME(1)", "'-838:00:00', '-00:00:00.5', '00:00:00', '100:00:00'" },
  { "VARCHAR(9)", [['', 'a\t', 'a', 'B', 'é', 'it''s\\', 'z\0', '🌡']] },
  { "CHAR(9) CHARSET latin1 COLLATE latin1_german2_ci", "'ä', 'af', 'ß', 'Z'" },
  { "VARCHAR(9) CHARSET gbk", "X'A140', X'A141', '泵', '?'" },
  { "VARCHAR(9) CHARSET utf16", "'a', 'B', '𠮷'" },
  { "VARBINARY(9)", "X'', X'00', X'0000', X'FF'" },
  { "ENUM('z', '3', 'a,''b', '1')", "'invalid', 1, 2, 3, 4" },
  { "UUID", "'ffffffff-0000-1000-8000-000000000001', '00000000-0000-1000-8000-000000000002',"
    .. " '80000000-0000-4000-8000-000000000000'", mariadb = true },
  { "INET6", "'::', '::9', '::10', 'ffff::'", mariadb = true },
}

local function sorted(rows)
  local lines = {}
  for index, row in ipairs(rows) do
    lines[index] = core.json.encode(row)
  end
  table.sort(lines)
  return lines
end

support.on_each_server(describe, pending, "chunks", function(new_database, is_mariadb)
  local database, source

  lazy_setup(function()
    database = new_database()
    database:run(scratch.read "spec/fixtures/mysql_hazards.sql")
    source = support.open(database)
  end)

  lazy_teardown(function() source:close() end)

  local function stored(value)
    return core.json.decode(core.json.encode(value))
  end

  local function read_chunks(selection, chunks)
    local rows, largest = {}, 0
    for _, chunk in ipairs(stored(chunks)) do
      local part = support.read(source, stored(selection), chunk)
      table.move(part, 1, #part, #rows + 1, rows)
      largest = math.max(largest, #part)
    end
    return sorted(rows), largest
  end

  ---Returns the most rows in a chunk when one was asked for.
  local function assert_each_row_once(name, extra)
    local selection = support.selection(source, name, extra)
    local whole, largest = sorted((support.read(source, selection))), nil
    assert.is_true(#whole > 0)
    for _, size in ipairs { 3, 1 } do
      local rows
      rows, largest = read_chunks(selection, source:chunks(selection, size))
      assert.same(whole, rows)
    end
    return largest
  end

  for number, key in ipairs(KEYS) do
    if is_mariadb or not key.mariadb then
      it("cuts on " .. key[1] .. ", alone and in a nullable pair", function()
        local ids = { fields = { { column = "id" } } }
        database:run((([[SET sql_mode = 'ALLOW_INVALID_DATES';
          CREATE TABLE one# (k %s PRIMARY KEY, id CHAR(36)); INSERT INTO one# (k) VALUES (%s);
          CREATE TABLE two# (a %s NULL, b %s NULL, id CHAR(36), KEY (a, b));
          INSERT INTO two# (a) SELECT k FROM one#; INSERT INTO two# (b) SELECT k FROM one#;
          INSERT INTO two# (a, b) SELECT x.k, y.k FROM one# x, one# y; INSERT INTO two# VALUES ();
          UPDATE one# SET id = UUID(); UPDATE two# SET id = UUID()]]):gsub("#", number)):format(
          key[1], key[2]:gsub(", ", "), ("), key[1], key[1]))
        assert.equal(1, assert_each_row_once("one" .. number, ids))
        assert.equal(1, assert_each_row_once("two" .. number, ids))
      end)
    end
  end

  it("holds each row once under NO PAD collations, whose CHAR an index may sort padded", function()
    for number, type in ipairs(is_mariadb
      and { "CHAR(6) COLLATE utf8mb4_nopad_bin", "CHAR(6) COLLATE latin1_swedish_nopad_ci",
        "CHAR(6) COLLATE utf8mb4_uca1400_nopad_as_cs", "VARCHAR(6) COLLATE utf8mb4_nopad_bin" }
      or { "CHAR(6) COLLATE utf8mb4_0900_bin", "CHAR(6) COLLATE utf8mb4_0900_ai_ci" }) do
      for place, key in ipairs { "code, n", "n, code" } do
        local name = ("nopad%d_%d"):format(number, place)
        database:run(([[CREATE TABLE %s (code %s, n INT, PRIMARY KEY (%s))
          SELECT CONCAT(a, b) code, n FROM (SELECT 'P' a UNION SELECT 'Q') x,
            (SELECT '' b UNION ALL SELECT '\r' UNION ALL SELECT '\t' UNION ALL SELECT '!') y,
            (SELECT 1 n UNION SELECT 2) z]]):format(name, type, key))
        assert_each_row_once(name)
      end
    end
  end)

  it("M03, M11: cuts on an unsigned key, and on an ENUM with a case-blind string", function()
    assert.equal(1, assert_each_row_once "m03_unsigned")
    assert.equal(1, assert_each_row_once "m11_split_keys")
  end)

  it("M11: keeps equal keys together, NULL among them", function()
    database:run "CREATE TABLE batches (KEY (batch)) SELECT * FROM m11_split_keys"
    assert.equal(2, assert_each_row_once "batches")
  end)

  it("cuts as far as a descending, prefixed or SET index allows", function()
    database:run [[
      CREATE TABLE mixed (PRIMARY KEY (phase DESC, code)) SELECT * FROM m11_split_keys;
      CREATE TABLE prefixed (PRIMARY KEY (phase, code(1))) SELECT * FROM m11_split_keys;
      CREATE TABLE flags (s SET('b', 'a') PRIMARY KEY); INSERT INTO flags VALUES ('a'), ('b')]]
    assert.equal(4, assert_each_row_once "mixed")
    assert.equal(4, assert_each_row_once "prefixed")
    assert.equal(2, assert_each_row_once "flags")
  end)

  it("gives one chunk without a usable key, or without rows", function()
    database:run(([[CREATE TABLE bare SELECT * FROM m11_split_keys;
      CREATE TABLE hidden (KEY (batch) %s) SELECT * FROM m11_split_keys;
      CREATE TABLE hashed (PRIMARY KEY (code)) ENGINE = MEMORY SELECT * FROM m11_split_keys;
      CREATE VIEW shown AS SELECT * FROM m11_split_keys; CREATE TABLE vacant (id INT PRIMARY KEY)
    ]]):format(is_mariadb and "IGNORED" or "INVISIBLE"))
    for _, name in ipairs { "bare", "hidden", "hashed", "shown", "vacant" } do
      assert.same({ { whole = true } }, source:chunks(support.selection(source, name), 1))
    end
  end)

  it("holds rows that come after the cut, and keeps a filter's OR inside each chunk", function()
    database:run "CREATE TABLE grows (id INT PRIMARY KEY); INSERT INTO grows VALUES (2), (4), (6)"
    local selection = support.selection(source, "grows", { where = "id < 5 OR id > 5 -- not 5" })
    local chunks = source:chunks(selection, 1)
    assert.is_true(#chunks >= 3)
    database:run "INSERT INTO grows VALUES (-9), (3), (5), (99)"
    assert.same(sorted { { "-9" }, { "2" }, { "3" }, { "4" }, { "6" }, { "99" } },
      (read_chunks(selection, chunks)))
  end)

  local function rows_visited()
    local count = 0
    for _, counter in ipairs { "next", "prev", "rnd_next" } do
      count = count + support.status(source, "Handler_read_" .. counter)
    end
    return count
  end

  for number, key in ipairs { "PRIMARY KEY (n)", "PRIMARY KEY (phase, code)", "KEY (code, n)" } do
    it("visits each row about once to cut and once to read, with " .. key, function()
      local name = "large" .. number
      database:run(([[
        CREATE TABLE %s (n INT, phase ENUM('z', 'a', 'm'), code CHAR(32), pad INT, %s);
        INSERT INTO %s WITH RECURSIVE s (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 99)
        SELECT a.n * 100 + b.n, 1 + b.n %% 3, CONCAT(b.n, '-', a.n), 0 FROM s a, s b;
        ANALYZE TABLE %s]]):format(name, key, name, name))
      local selection = support.selection(source, name)
      local before = rows_visited()
      local chunks = source:chunks(selection, 500)
      assert.equal(20, #chunks)
      assert.equal(10000, #read_chunks(selection, chunks))
      assert.is_true(rows_visited() - before < (number == 1 and 14000 or 24000))
    end)
  end
end)
