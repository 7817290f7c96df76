local command = require "spec.support.command"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"

local function replay(status, first, ...)
  local result = command.kdtslua { "replay", first.document.run, "--json", "--yes", ... }
  assert.equal(status, result.status, result.stdout .. result.stderr)
  return migration.read(result)
end

local SHORT = migration.recipe [[defaults = {
  columns = { s = { sql = "lower({value})", type = "VARCHAR(2)" } },
}]]

local function reject_and_mend(source, sql)
  source:run(sql)
  local target = databases.sqlite()
  local first = migration.expect(4, SHORT, source, target)
  source:run "UPDATE t SET s = 'OK'"
  return first, target
end

describe("--reread", function()
  it("spells keys as PostgreSQL does", function()
    local first, target = reject_and_mend(databases.postgresql(), [[
      CREATE TABLE t (b BYTEA, k TEXT, at TIMESTAMPTZ, f FLOAT4, s TEXT, PRIMARY KEY (b, k, at, f));
      INSERT INTO t VALUES ('\x00ff', 'a\''b', '2024-01-01 08:00:00.5+08', 0.1, 'long')]])
    replay(0, first, "--reread")
    assert.same({ { "a\\'b", "ok" } }, target:rows "SELECT k, s FROM t")
  end)

  it("spells keys as SQLite does", function()
    local first, target = reject_and_mend(databases.sqlite(), [[
      CREATE TABLE t (b BLOB NOT NULL, k TEXT NOT NULL, s TEXT, PRIMARY KEY (b, k));
      INSERT INTO t VALUES (x'00ff', 'a\''b', 'long')]])
    replay(0, first, "--reread")
    assert.same({ { "a\\'b", "ok" } }, target:rows "SELECT k, s FROM t")
  end)

  it("names a key that the source cannot be asked for", function()
    local first = reject_and_mend(databases.sqlite(), [[
      CREATE TABLE t (at DATETIME NOT NULL PRIMARY KEY, s TEXT);
      INSERT INTO t VALUES ('2024-01-31T08:00:00', 'long')]])
    assert.matches("timestamp in its key column at",
      replay(2, first, "--reread").document.error.message)
  end)
end)

describe("a file", function()
  local function load(status, text, ...)
    local result = command.kdtslua { "files", "--source", scratch.file("t.csv", text),
      "--target", databases.sqlite().url, "--yes", ... }
    assert.equal(status, result.status, result.stderr)
    return result
  end

  it("has a ragged line shown as text, and never replayed as a value", function()
    local ragged = "a,b,c\nx,y,z\n泵,south\nx,y,z\nx,y,z\n"
    local shown = load(4, ragged)
    assert.not_matches("=0x", shown.stdout .. shown.stderr, 1, true)
    assert.not_matches("where =", shown.stdout .. shown.stderr, 1, true)
    local first = migration.read(load(4, ragged, "--json"))
    assert.equal("泵,south", migration.rejects(first.tables.t)[1].value.text)
    assert.equal(1, replay(4, first).tables.t.rejected)
  end)

  it("has no example shown of a row that gave no input, and no advice to use `where`", function()
    local result = command.kdtslua { "files", "--source", "spec/fixtures/columnar/deep.avro",
      "--target", databases.sqlite().url, "--yes" }
    assert.matches("1 row: chain: [^\n]*; fix the rows\n", result.stdout)
  end)

  it("has its plan say why nanoseconds become text, and nothing of snapshots", function()
    local result = load(0, "id,at\n1,2024-01-31 08:00:00.123456789\n")
    assert.matches("becomes TEXT, since", result.stdout .. result.stderr)
    assert.not_matches("snapshot", result.stdout .. result.stderr)
  end)

  it("has its plan say that no row gave the types", function()
    local result = load(0, "id,name\n")
    assert.matches("no row to infer the types of 2 columns", result.stdout .. result.stderr)
  end)
end)
