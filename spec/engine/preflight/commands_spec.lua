local command = require "spec.support.command"
local databases = require "spec.support.databases"
local lfs = require "lfs"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"
local support = require "spec.engine.preflight.support"

local source = databases.mysql()
source:run [[SET sql_mode = '';
  CREATE TABLE t (id INT PRIMARY KEY, device VARCHAR(8), ts DATETIME(6), v DOUBLE, f FLOAT,
    d DECIMAL(30,10), u BIGINT UNSIGNED, b VARBINARY(8), j JSON, day DATE, span TIME(3),
    e ENUM('x'), stamp TIMESTAMP(3) NULL, bits BIT(9), c CHAR(4));
  INSERT INTO t SELECT seq, 'a', TIMESTAMP'2024-01-01 00:00:00.5' + INTERVAL seq DAY, seq, 0.1,
    12345678901234567890.5, 18446744073709551615, X'00FF', '{"b": 1,  "a": 2}', '1999-12-31',
    '-838:59:59', 'x', '2024-03-31 02:30:00.001', 300, 'é' FROM seq_1_to_6;
  CREATE TABLE bad (id INT PRIMARY KEY, day DATE);
  INSERT INTO bad VALUES (1, '2024-01-01'), (2, '0000-00-00'), (3, NULL)]]

describe("kdtslua check", function()
  it("counts what would be rejected, and writes nothing", function()
    local target, state = databases.sqlite(), scratch.folder() .. "/state"
    local result = migration.read(command.kdtslua(
      migration.arguments({ "check", "mysql" }, source, target),
      { env = { KDTSLUA_STATE_DIR = state } }))
    assert.equal(4, result.status)
    assert.same({ 3, 2, 1, 6 }, { result.tables.bad.read, result.tables.bad.written,
      result.tables.bad.rejected, result.tables.t.written })
    assert.matches("id=2", support.findings(result, "unfit-date")[1].examples[1])
    assert.same({}, { (lfs.attributes(state)), (lfs.attributes(target.path)) })
  end)

  it("exits 0 if all is clean, and 3 if the plan is blocked", function()
    local target = databases.sqlite()
    migration.expect(0, support.series("t", "check"), source, target)
    migration.expect(3, support.series("t", "check"), source, target, "--tags", "v")
  end)

  it("finds primary keys that a transform makes equal", function()
    local recipe = migration.recipe 'tables = { t = { columns = { id = { sql = "id DIV 2" } } } }'
    local result = migration.expect(4, { "check", recipe }, source, databases.sqlite())
    assert.same({ 4, 2 }, { result.tables.t.written, result.tables.t.rejected })
  end)
end)

describe("kdtslua verify", function()
  local function words(engine, subcommand)
    return engine == "timeseries" and support.series("t", subcommand)
      or { subcommand or "run", "mysql", "--table", "t" }
  end

  for _, kind in ipairs(migration.TARGETS) do
    it("passes a correct copy, whole or by range, in " .. kind.name, function()
      local target, verify = kind.open(), words(kind.engine, "verify")
      local absent = migration.expect(4, verify, source, target)
      assert.equal("table", absent.tables.t.differences[1].kind)
      migration.expect(0, words(kind.engine), source, target)
      assert.same({ 6, 6, 0, 0, 0, true },
        migration.counts(migration.expect(0, verify, source, target).tables.t))
      local ranged = migration.expect(0, verify, source, target, "--time", "ts",
        "--from", "2024-01-03 00:00:00.5", "--to", "2024-01-05 00:00:00.5")
      assert.same({ 2, 2, 0, 0, 0, true }, migration.counts(ranged.tables.t))
    end)
  end

  it("lists the differences as data, and only those in the range", function()
    local target, verify = databases.postgresql(), words("relational", "verify")
    migration.expect(0, words "relational", source, target)
    target:run [[ALTER TABLE t DROP CONSTRAINT t_pkey;
      UPDATE t SET v = 1.0000000000000002 WHERE id = 1; DELETE FROM t WHERE id = 2;
      INSERT INTO t SELECT * FROM t WHERE id = 3]]
    local change = { name = "v", source = "1", target = "1.0000000000000002" }
    assert.same({
      { kind = "missing", count = 1, examples = { { key = { id = "2" }, columns = {} } } },
      { kind = "extra", count = 1, examples = { { key = { id = "3" }, columns = {} } } },
      { kind = "changed", count = 1, examples = { { key = { id = "1" }, columns = { change } } } },
    }, migration.expect(4, verify, source, target).tables.t.differences)
    migration.expect(0, verify, source, target, "--time", "ts", "--from", "2024-01-05")
  end)

  it("allows other rows only in a table that was appended to", function()
    local target = databases.sqlite()
    migration.expect(0, words "relational", source, target)
    local verify = { "verify", migration.recipe 'tables = { t = { where = "id > 2" } }' }
    migration.expect(4, verify, source, target)
    migration.expect(0, verify, source, target, "--if-exists", "append")
  end)
end)
