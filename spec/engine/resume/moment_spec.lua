local command = require "spec.support.command"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local dropping = require "spec.support.dropping"
local migration = require "spec.support.migration"
local proxy = require "spec.engine.resume.proxy"
local support = require "spec.engine.resume.support"

local CHUNK_READ = "SELECT `id`, `n`[^;]* FROM[^;]*WHERE"

local function new_source(options)
  local source = databases.mysql()
  source:run(([[CREATE TABLE k (id INT, n INT, KEY (n)) %s;
    INSERT INTO k SELECT seq, seq FROM seq_1_to_50]]):format(options or ""))
  return source
end

local function crashed(source, target, fields, ...)
  local reader = proxy(source, { sent = CHUNK_READ, nth = 3, action = "stall" })
  local site =
    support.site(reader, target, "relational", "chunk_rows = 10, jobs = 1, " .. (fields or ""), ...)
  support.crash(site, reader)
  return site
end

---Runs `sql` on the source just before the third chunk is read, and then does `action`.
local function disturbed(source, sql, action)
  local reader = proxy(source, { sent = CHUNK_READ, nth = 3, action = "hold" })
  local site = support.site(reader, databases.sqlite(), "relational", "chunk_rows = 10, jobs = 1")
  local process = site:start(site.migrate)
  assert(command.wait_until(function() return reader.fault.go_on end, 60))
  source:run(sql)
  reader.fault.go_on(action)
  return migration.read(process:wait())
end

describe("a row that moves behind the reader", function()
  local MOVE = "UPDATE k SET n = 0 WHERE id = 50"

  it("is copied as it was, from a snapshot that lasts", function()
    local result = disturbed(new_source(), MOVE)
    assert.same({ 0, 50 }, { result.status, result.tables.k.written })
  end)

  for name, case in pairs {
    ["after a lost connection"] = { action = "cut" },
    ["in a table without snapshots"] = { options = "ENGINE = MyISAM" },
  } do
    it("is missed " .. name .. ", and named", function()
      local result = disturbed(new_source(case.options), MOVE, case.action)
      assert.equal(4, result.status)
      assert.same({ "the source counts 50 rows, but 49 were read",
        "1 row missing from the target:\nid=50, n=0" }, result.tables.k.notes)
    end)
  end
end)

describe("a resumed run", function()
  it("differs if a value changed meanwhile, and keeps the old table", function()
    local source, target = new_source(), databases.sqlite()
    target:run "CREATE TABLE k (old INT); INSERT INTO k VALUES (7)"
    local site = crashed(source, target, nil, "--if-exists", "replace")
    source:run "UPDATE k SET id = -1 WHERE id = 1"
    assert.matches("no longer has the rows", site:expect(4, { "resume" }).tables.k.notes[1])
    assert.same({ { "7" } }, target:rows "SELECT * FROM k")
  end)

  it("is verified if only its hook gives other results each time", function()
    local site = crashed(new_source(), databases.sqlite(),
      "tables = { k = { columns = { id = { lua = function() return math.random(1e9) end } } } }")
    assert.is_true(site:expect(0, { "resume" }).tables.k.verified)
  end)

  it("holds its second read to the source's count", function()
    local site = crashed(new_source(), databases.sqlite())
    assert.same({ "the source counts 50 rows, but 49 were read" },
      site:expect(4, { "resume" }, { env = dropping.env() }).tables.k.notes)
  end)

  it("is the advice of the same command, also where that is an append", function()
    for code, options in pairs {
      ["table-exists"] = {}, ["append-unfinished"] = { "--if-exists", "append" },
    } do
      local target = databases.sqlite()
      local site = crashed(new_source(), target, nil, table.unpack(options))
      local finding = data.group(site:expect(3, site.migrate).document.findings, "code")[code][1]
      site:expect(0, finding.fixes[1].command)
      assert.same({ { "50" } }, target:rows "SELECT count(*) FROM k")
    end
  end)

  it("never says verified with --no-verify", function()
    local site = crashed(new_source(), databases.sqlite(), nil, "--no-verify")
    local result = site:expect(0, { "resume" })
    assert.matches("Done, not verified", result.stderr)
    assert.matches("not all rows are from one moment", support.notes(result))
  end)

  it("stops while the source's schema is not the plan's", function()
    local source = new_source()
    source:run "CREATE TABLE unwanted (n INT)"
    local site = crashed(source, databases.sqlite(), nil, "--exclude", "un*")
    for change, words in pairs {
      [{ "ALTER TABLE k ADD extra INT", "ALTER TABLE k DROP extra" }] = "k: column extra is new",
      [{ "ALTER TABLE k MODIFY n BIGINT", "ALTER TABLE k MODIFY n INT" }] = "k: column n was int",
      [{ "RENAME TABLE k TO j", "RENAME TABLE j TO k" }] = "k: the table is gone",
      [{ "CREATE TABLE j (n INT)", "DROP TABLE j" }] = "j: the table is new",
    } do
      source:run(change[1])
      assert.matches(words, site:expect(3, { "resume" }).stderr)
      source:run(change[2])
    end
    source:run "CREATE TABLE unwanted_too (n INT)"
    site:expect(0, { "resume" })
  end)

  it("refuses a checkpoint table of a later format", function()
    local target = databases.sqlite()
    local site = crashed(new_source(), target)
    local name = target:rows("SELECT name FROM sqlite_master WHERE name LIKE 'kdtslua_l%'")[1][1]
    local mark = ("UPDATE %s SET account = '{\"format\":%%d}' WHERE table_number = 0"):format(name)
    target:run(mark:format(3))
    assert.matches("has%s+format%s+3", site:expect(1, { "resume" }).stderr)
    assert.same({ { "20" } }, target:rows "SELECT count(*) FROM k")
    target:run(mark:format(2))
    site:expect(0, { "resume" })
  end)
end)

describe("a foreign table of PostgreSQL", function()
  it("is outside the snapshot, and so is a view of one", function()
    local source = databases.postgresql()
    source:run [[CREATE EXTENSION file_fdw; CREATE SERVER s FOREIGN DATA WRAPPER file_fdw;
      CREATE FOREIGN TABLE f (n TEXT) SERVER s OPTIONS (filename 'PG_VERSION');
      CREATE VIEW v AS SELECT * FROM f; CREATE TABLE t AS SELECT * FROM f]]
    for name, is_outside in pairs { v = true, t = false } do
      local result = migration.expect(0, "postgresql", source, databases.sqlite(), "--table", name)
      assert.equal(is_outside, support.notes(result):find "reads the source again" ~= nil)
    end
  end)
end)
