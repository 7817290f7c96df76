local command = require "spec.support.command"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"

-- The mock does not word its refusals as KaiwuDB does.
local real_kaiwudb = databases.has_real_kaiwudb and "kaiwudb" or nil

local function replay(status, first, ...)
  local result = command.kdtslua { "replay", first.document.run, "--json", ... }
  assert.equal(status, result.status, result.stderr)
  return migration.read(result)
end

local function edit(path, from, to)
  local text, count = scratch.read(path):gsub(from, to)
  assert.is_true(count > 0)
  scratch.write(path, text)
end

local function source_with(sql)
  local source = databases.mysql()
  source:run("SET sql_mode = ''; " .. sql)
  return source
end

describe("a reject file", function()
  local source = source_with [[
    CREATE TABLE t (id BIGINT UNSIGNED PRIMARY KEY, born DATE, raw BLOB, note TEXT, big BIGINT,
      ratio DOUBLE, at DATETIME(6), none INT) CHARSET utf8mb4;
    INSERT INTO t VALUES (18446744073709551615, '0000-00-00', X'00ff5c78', '\\x41\n"é',
      -9223372036854775808, 0.30000000000000004, '2024-06-01 08:00:00.000001', NULL)]]
  local FIXTURE = scratch.read "spec/fixtures/format_1/reject.jsonl"

  it("has format 1, from which every value comes back", function()
    local target = databases.postgresql()
    local first = migration.expect(4, "mysql", source, target)
    local without_advice = scratch.read(first.tables.t.reject_file):gsub('; repair.-","', '","')
    assert.equal(FIXTURE, without_advice)
    local as_notepad_saves = "\u{FEFF}" .. FIXTURE:gsub("0000%-00%-00", "2001-02-03") .. "\n"
    scratch.write(first.tables.t.reject_file, (as_notepad_saves:gsub("\n", "\r\n")))
    assert.same({ 1, 1, 0, 0, 0, true }, migration.counts(replay(0, first, "--yes").tables.t))
    assert.same({ { "18446744073709551615", "2001-02-03", "\\x00ff5c78", '\\x41\n"é',
      "-9223372036854775808", "0.30000000000000004", "2024-06-01 08:00:00.000001", false } },
      target:rows "SELECT * FROM t")
  end)

  it("is refused at its first broken line, before any row is written", function()
    local target = databases.sqlite()
    local first = migration.expect(4, "mysql", source, target)
    local good = FIXTURE:gsub("0000%-00%-00", "2001-02-03")
    for _, case in ipairs {
      { '"table"', "table", "not JSON" },
      { '"format":1', '"format":2', "format 2" },
      { '"none":null,', "", 'no "none"' },
      { '"none"', '"non":1,"none"', 'has "non"' },
      { "00ff5c78", "0ff", "pairs of digits" },
      { "é", "\233", "not UTF-8" },
    } do
      scratch.write(first.tables.t.reject_file, good .. "\n" .. good:gsub(case[1], case[2]))
      local message = replay(2, first, "--yes").document.error.message
      assert.matches("1-t.jsonl:3: ", message, 1, true)
      assert.matches(case[3], message, 1, true)
    end
    assert.same({}, target:rows "SELECT * FROM t")
  end)

  for _, system in ipairs { "sqlite", "postgresql", real_kaiwudb } do
    it("names the columns of a duplicate key on " .. system, function()
      local target = databases[system]()
      local pairs_source = source_with [[CREATE TABLE p (a INT, b INT, c INT);
        INSERT INTO p VALUES (1, 2, 1), (1, 2, 2), (3, 4, 3), (3, 4, 4)]]
      target:run "CREATE TABLE p (a INT8 NOT NULL, b INT8 NOT NULL, c INT8, PRIMARY KEY (a, b))"
      local result = migration.expect(4, "mysql", pairs_source, target, "--mode", "data")
      local reject = migration.rejects(result.tables.p)[1]
      assert.same({ { "a", "b" }, { "1", "2" }, "converted" },
        { reject.column, reject.value, reject.form })
      assert.matches("2 rows, such as a=1, b=2, c=2: a, b: the target", result.stderr, 1, true)
    end)
  end
end)

describe("replay", function()
  local DATES = [[CREATE TABLE t (id VARCHAR(8), n INT, born DATE, PRIMARY KEY (id, n));
    INSERT INTO t VALUES ('a', 1, '2001-01-01'),
      ('b''\\', 2, '0000-00-00'), ('c', 3, '2001-02-00')]]

  it("takes up what is still rejected, doubles nothing, and runs no pre_sql", function()
    local source, target = source_with(DATES .. "; ALTER TABLE t DROP PRIMARY KEY"),
      databases.sqlite()
    local first = migration.expect(4, migration.recipe 'pre_sql = "DELETE FROM t"', source, target)
    assert.matches("2 rows, such as born=0000-00-00", first.stderr, 1, true)
    edit(first.tables.t.reject_file, "0000%-00%-00", "2002-01-01")
    replay(3, first)
    local second = replay(4, first, "--yes")
    assert.same({ 2, 1, 1, 0, 0, true }, migration.counts(second.tables.t))
    local third = replay(4, first, "--yes")
    assert.same({ 1, 0, 1, 0, 0, true }, migration.counts(third.tables.t))
    edit(third.tables.t.reject_file, "2001%-02%-00", "2003-01-01")
    replay(0, first, "--yes")
    assert.same({}, replay(0, second, "--yes").tables)
    assert.same({ { "1" }, { "2" }, { "3" } }, target:rows "SELECT n FROM t ORDER BY n")
  end)

  it("applies no zone or expression twice, once a parent has arrived", function()
    local source, target = source_with [[CREATE TABLE t (id INT PRIMARY KEY, at DATETIME, v INT);
      INSERT INTO t VALUES (1, '2024-06-01 08:00:00', 5)]], databases.postgresql()
    target:run [[CREATE TABLE parent (id INT PRIMARY KEY);
      CREATE TABLE t (id INT REFERENCES parent, at TIMESTAMPTZ, w INT8)]]
    local first = migration.expect(4, migration.recipe [[source_timezone = "Asia/Shanghai",
      tables = { t = { columns = { v = { name = "w", sql = "v * 2" } } } }]],
      source, target, "--mode", "data")
    assert.equal("id", migration.rejects(first.tables.t)[1].column)
    replay(4, first, "--yes")
    target:run "INSERT INTO parent VALUES (1)"
    source:run "DROP TABLE t"
    replay(0, first, "--yes")
    assert.same({ { "2024-06-01 00:00:00", "10" } },
      target:rows "SELECT at AT TIME ZONE 'UTC', w FROM t")
  end)

  it("gives a hook only the rows that have not passed it", function()
    local source, target = source_with [[CREATE TABLE t (id INT PRIMARY KEY, v INT, raw BLOB);
      INSERT INTO t VALUES (1, 1, X'ff'), (2, 2, NULL), (3, 300000, X'00')]], databases.postgresql()
    target:run "CREATE TABLE t (id INT, v INT2, raw BYTEA, CONSTRAINT no CHECK (id <> 11))"
    local recipe = migration.recipe [[tables = { t = {
      columns = { v = { sql = "{value} + 1", lua = function(v) return v * 10 end } },
      row = function(row)
        if row.id == 2 then kdts.reject("not yet") end
        local twin = kdts.copy(row)
        twin.id, twin.v = row.id + 10, 7
        return { row, twin }
      end } }]]
    local first, forms = migration.expect(4, recipe, source, target, "--mode", "data"), {}
    for _, each in ipairs(migration.rejects(first.tables.t)) do forms[each.row.id] = each.form end
    assert.same({ ["11"] = "converted", ["2"] = "read", ["3"] = "transformed" }, forms)
    replay(2, first, "--yes", "--reread")
    assert.equal(3, replay(4, first, "--yes").tables.t.rejected)
    edit(recipe, "row.id == 2", "false")
    target:run "ALTER TABLE t DROP CONSTRAINT no, ALTER v TYPE INT8"
    assert.same({ 3, 4, 0, 0, 0, true }, migration.counts(replay(0, first, "--yes").tables.t))
    assert.same({ { "1", "20", "\\xff" }, { "2", "30", false }, { "3", "3000010", "\\x00" },
      { "11", "7", "\\xff" }, { "12", "7", false }, { "13", "7", "\\x00" } },
      target:rows "SELECT * FROM t ORDER BY id")
  end)

  it("follows an altered table and a fixed recipe", function()
    local source, target = source_with [[CREATE TABLE t (id INT PRIMARY KEY, s TEXT);
      INSERT INTO t VALUES (1, 'too long')]], databases.postgresql()
    local recipe = migration.recipe 'defaults = { columns = { s = { type = "VARCHAR(2)" } } }'
    local first = migration.expect(4, recipe, source, target)
    target:run "ALTER TABLE t ALTER s TYPE VARCHAR(9)"
    edit(recipe, 'type = "VARCHAR%(2%)"', 'sql = "upper(s)"')
    assert.matches("--reread", replay(2, first, "--yes").document.error.hint, 1, true)
    edit(recipe, 'sql = "upper%(s%)"', 'type = "VARCHAR(9)"')
    replay(0, first, "--yes")
    assert.same({ { "too long" } }, target:rows "SELECT s FROM t")
  end)

  it("repairs by choice, and never takes unreadable bytes for text", function()
    local source, target = source_with [[
      CREATE TABLE t (id INT PRIMARY KEY, born DATE, s TEXT CHARSET ascii);
      INSERT INTO t VALUES (1, '0000-00-00', 'ok'), (2, '0000-00-00', _ascii X'c3a9')]],
      databases.sqlite()
    local first = migration.expect(4, "mysql", source, target)
    local again = replay(4, first, "--yes", "--repair", "zero_dates=null").tables.t
    assert.equal("é", migration.rejects(again)[1].value.text)
    assert.same({ { "1", false, "ok" } }, target:rows "SELECT * FROM t")
  end)

  it("reads fixed rows again by their keys, and tells of those that are gone", function()
    local source, target = source_with(DATES), databases.sqlite()
    local first = migration.expect(4, "mysql", source, target)
    source:run "UPDATE t SET born = '2009-09-09'; DELETE FROM t WHERE n = 3"
    local result = replay(4, first, "--yes", "--reread")
    assert.matches("no longer gives 1 row", result.document.notes[1])
    local stored = migration.read(command.kdtslua { "report", result.document.run, "--json" })
    assert.equal("differs", stored.document.status)
    assert.same({ { "1", "2001-01-01" }, { "2", "2009-09-09" } },
      target:rows "SELECT n, born FROM t ORDER BY n")
  end)

  it("takes a recipe that loads a site module", function()
    local source, target = source_with(DATES), databases.sqlite()
    local recipe = migration.recipe 'defaults = require "site"'
    scratch.write(recipe:gsub("[^/]+$", "site.lua"), "return {}")
    local first = migration.expect(4, recipe, source, target)
    replay(0, first, "--yes", "--repair", "zero_dates=null")
  end)

  it("fills a time-series table", function()
    local source, target = source_with [[CREATE TABLE t (at DATETIME, d INT, v DATETIME);
      INSERT INTO t VALUES ('2024-01-01', 1, NULL), ('2024-01-02', 1, '0000-00-00')]],
      databases.kaiwudb "timeseries"
    local first = migration.expect(4, "mysql", source, target, "--engine", "timeseries",
      "--time", "at", "--primary-tags", "d")
    edit(first.tables.t.reject_file, "0000%-00%-00", "2002-01-01")
    assert.same({ 1, 1, 0, 0, 0, true }, migration.counts(replay(0, first, "--yes").tables.t))
    assert.same({ { "2" } }, target:rows "SELECT count(*) FROM t")
  end)

  it("goes on with a replay that failed, unless its file has changed", function()
    local source, target = source_with(DATES), databases.postgresql()
    local first = migration.expect(4, "mysql", source, target)
    local path = first.tables.t.reject_file
    edit(path, "0000%-00%-00", "2002-01-01")
    target:run [[CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql
      AS 'BEGIN RAISE ''no''; END';
      CREATE TRIGGER fail BEFORE INSERT ON t EXECUTE FUNCTION fail()]]
    local failed = replay(1, first, "--yes")
    assert.matches("kdtslua replay", failed.document.error.hint)
    target:run "DROP TRIGGER fail ON t"
    assert.equal(2, command.kdtslua { "resume", failed.document.run }.status)
    edit(path, "2002", "2005")
    assert.matches("has changed", replay(1, first, "--yes").document.error.message)
    edit(path, "2005", "2002")
    assert.equal(failed.document.run, replay(4, first, "--yes").document.run)
    assert.same({ { "2" } }, target:rows "SELECT count(*) FROM t")
  end)
end)
