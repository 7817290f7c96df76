local command = require "spec.support.command"
local conformance = require "spec.support.reader_conformance"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local support = require "spec.connectors.sources.sql_support"

conformance("SQLite", {
  chunks = true,
  cut = false,
  make = function(rows)
    return support.fill(databases.sqlite(),
      "CREATE TABLE r (at DATETIME, n INTEGER PRIMARY KEY, big, x, note, device)", rows)
  end,
})

local function source_with(sql)
  local source = databases.sqlite()
  source:run(sql)
  return source
end

describe("a SQLite source", function()
  it("lets the values decide each type, and leaves the file as it was", function()
    local source, target = source_with [[
      CREATE TABLE t (id INTEGER PRIMARY KEY, mixed INT, number, b BOOLEAN, at DATETIME, code TEXT);
      INSERT INTO t VALUES (1, 5, 9007199254740993, 1, '2024-01-31T08:00:00', '00417'),
        (2, 'n/a', 0.5, 0, '2024-02-01', '2024-01-01'), (3, x'00ff', NULL, NULL, NULL, NULL);
      CREATE VIRTUAL TABLE words USING fts5(body); INSERT INTO words VALUES ('hello');
      CREATE TABLE n (k TEXT PRIMARY KEY); INSERT INTO n VALUES (NULL), (NULL)]],
      databases.postgresql()
    local before = command.check { "cksum", source.path }
    assert.equal(3, #migration.expect(0, "sqlite", source, target).document.tables)
    assert.same({
      { "1", "5", "9007199254740993", "t", "2024-01-31 08:00:00", "00417" },
      { "2", "n/a", "0.5", "f", "2024-02-01 00:00:00", "2024-01-01" },
      { "3", "\\x00ff", false, false, false, false },
    }, target:rows "SELECT * FROM t ORDER BY id")
    assert.same({ { "hello", "2" } }, target:rows "SELECT body, count(*) FROM words, n GROUP BY 1")
    assert.equal(before, command.check { "cksum", source.path })
  end)

  it("carries keys, checks, defaults, numbering and views", function()
    local source, target = source_with [[
      CREATE TABLE p (id INTEGER PRIMARY KEY AUTOINCREMENT, n INT DEFAULT 3 check(n>0), u UNIQUE);
      CREATE TABLE c (p INT REFERENCES P ON DELETE CASCADE); CREATE VIEW v AS select [n] from p;
      INSERT INTO p (id) VALUES (1), (9); DELETE FROM p WHERE id = 9; INSERT INTO c VALUES (1)]],
      databases.postgresql()
    migration.expect(0, "sqlite", source, target, "--views")
    assert.same({ { "3" } }, target:rows "SELECT n FROM v")
    assert.same({ { "10", "3" } }, target:rows "INSERT INTO p DEFAULT VALUES RETURNING id, n")
    assert.has_error(function() target:run "INSERT INTO p (n) VALUES (0)" end)
    assert.same({}, target:rows "DELETE FROM p; SELECT * FROM c")
  end)

  it("cuts a WITHOUT ROWID table whose key mixes kinds", function()
    local source = source_with [[CREATE TABLE t (a, b, PRIMARY KEY (a, b)) WITHOUT ROWID;
      INSERT INTO t VALUES (1, 1), (9e999, 1), ('it''s' || char(0, 97), 1),
        ('it''s' || char(0, 98), 0), ('it''s', 2), (x'00', 1), (x'01', 1)]]
    assert.same({ 2, 2, 2, 1 }, support.chunk_sizes(source, "t", "b", 2))
  end)

  it("takes a range by the time that text means", function()
    local source, target = source_with [[CREATE TABLE t (n INT, at TIMESTAMP); INSERT INTO t VALUES
      (1, '2024-01-01T07:59:59.9999+08:00'), (2, '2024-01-01T08:00:00.000+08:00'),
      (3, '2024-01-01 23:59:59.9999Z'), (4, '2024-01-02 00:00:00Z')]], databases.sqlite()
    migration.expect(0, "sqlite", source, target, "--time", "at", "--from", "2024-01-01",
      "--to", "2024-01-02")
    assert.same({ { "2" }, { "3" } }, target:rows "SELECT n FROM t ORDER BY n")
  end)

  it("tells whether a writer came between its readers' starts", function()
    local database = source_with [[PRAGMA journal_mode = WAL; CREATE TABLE t (n);
      CREATE VIEW broken AS SELECT * FROM gone]]
    local source <close> = support.open(database)
    assert.equal(2, #source:list_tables())
    assert.has_no_error(source:hold_writes())
    local release = source:hold_writes()
    database:run "INSERT INTO t VALUES (1)"
    assert.has_error(release)
  end)

  it("refuses its own file as the target, and makes no missing one", function()
    local source, link = source_with "CREATE TABLE t (n)", databases.sqlite()
    assert.matches("unable to open", support.refusal(1, "sqlite", link, source))
    command.check { "ln", "-s", source.path, link.path }
    assert.matches("same file", support.refusal(2, "sqlite", source, link))
  end)
end)
