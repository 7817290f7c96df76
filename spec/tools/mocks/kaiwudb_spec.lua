-- What the recorded scripts do not show: many rows, many clients, and the mock's own life.
local client = require "spec.support.kaiwudb_mock.client"
local command = require "spec.support.command"
local databases = require "spec.support.databases"
local mock = require "spec.support.kaiwudb_mock"
local fault = require "spec.support.kaiwudb_mock.fault"
local socket = require "socket"

local METER = [[CREATE TABLE meter (ts TIMESTAMPTZ(%d) NOT NULL, level FLOAT8)
  TAGS (unit INT4 NOT NULL, site VARCHAR(8)) PRIMARY TAGS (unit) %s]]

local function connect(database)
  local address =
    { host = "127.0.0.1", port = database.port, user = "root", database = "defaultdb" }
  address.host, address.database = database.host or address.host, database.name or address.database
  return (client.connect(address, 60))
end

local function listens(port)
  local probe = socket.connect("127.0.0.1", port)
  return probe ~= nil and probe:close() == 1
end

describe("KaiwuDB or its mock", function()
  it("takes large batches from several clients at once", function()
    local database, links, rows = databases.kaiwudb "timeseries", {}, {}
    database:run(METER:format(6, ""))
    for writer = 1, 3 do
      for index = 1, 10000 do
        rows[index] = ("(%d, 0.5, %d, 's')"):format(writer * 10000 + index, index * writer % 100)
      end
      links[writer] = connect(database)
      links[writer]:send("Q", "INSERT INTO meter VALUES " .. table.concat(rows, ",") .. "\0")
      links[writer]:flush()
    end
    for _, link in ipairs(links) do
      assert.same({ "C", "INSERT 0 10000\0" }, { link:receive() })
      link:close()
    end
    assert.same({ { "30000", "15000" } }, database:rows "SELECT count(*), sum(level) FROM meter")
  end)

  it("serves one client while another is inside a transaction", function()
    local database = databases.kaiwudb "relational"
    database:run "CREATE TABLE a (id INT8 PRIMARY KEY); CREATE TABLE b (id INT8 PRIMARY KEY)"
    local link <close> = connect(database)
    client.query(link, "BEGIN")
    client.query(link, "INSERT INTO a VALUES (1)")
    database:run "INSERT INTO b VALUES (2)"
    assert.equal("ROLLBACK", client.query(link, "ROLLBACK").tag)
    assert.same({ { "2" } }, database:rows "SELECT id FROM a UNION ALL SELECT id FROM b")
  end)

  for _, digits in ipairs { 3, 9 } do
    it("keeps only rows within the retention at precision " .. digits, function()
      local database, per_second = databases.kaiwudb "timeseries", math.tointeger(10 ^ digits)
      database:run(METER:format(digits, "RETENTIONS 1h"))
      local insert = "INSERT INTO meter (ts, level, unit) VALUES (%d, 1, 1), (%d, 2, 1)"
      database:run(insert:format((os.time() - 7200) * per_second, os.time() * per_second))
      assert.same({ { "2" } }, database:rows "SELECT level FROM meter")
    end)
  end

  it("tells apart names that differ only past PostgreSQL's 63 bytes", function()
    local database, long = databases.kaiwudb "relational", ("n"):rep(100)
    database:run(
      (("CREATE TABLE #1 (#1 INT4, #2 INT4); INSERT INTO #1 VALUES (1, 2)"):gsub("#", long))
    )
    local link <close> = connect(database)
    local reply = client.query(link, (("SELECT #2 FROM #1"):gsub("#", long)))
    assert.same({ long .. "2", { { "2" } } }, { reply.columns[1].name, reply.rows })
  end)
end)

describe("KaiwuDB or its mock, when a table is swapped,", function()
  local FAMILY = [[CREATE TABLE parent (id INT8 PRIMARY KEY, code INT8 UNIQUE);
    CREATE TABLE child (id INT8 PRIMARY KEY, p INT8, "Q" INT8,
      CONSTRAINT a FOREIGN KEY (p) REFERENCES parent ON UPDATE CASCADE ON DELETE CASCADE,
      CONSTRAINT b FOREIGN KEY ("Q") REFERENCES parent (code)
        ON DELETE SET NULL ON UPDATE NO ACTION);
    INSERT INTO parent VALUES (1, 10), (2, 20), (3, 30);
    INSERT INTO child VALUES (1, 1, 30), (2, 2, 10), (3, 3, 30)]]

  local function refusal(database, statement)
    local link <close> = connect(database)
    return (client.query(link, statement).error or {}).sqlstate
  end

  for engine, definition in pairs {
    relational = "CREATE TABLE meter (ts TIMESTAMPTZ PRIMARY KEY, level FLOAT8, unit INT4)",
    timeseries = METER:format(3, ""),
  } do
    it("renames a " .. engine .. " table to a name that is free", function()
      local database = databases.kaiwudb(engine)
      local insert = "INSERT INTO %s (ts, level, unit) VALUES ('2024-01-0%d', %d, 1)"
      database:run(definition .. "; " .. definition:gsub("meter", "staged"))
      database:run(insert:format("meter", 1, 1) .. "; " .. insert:format("staged", 2, 2))
      assert.equal("42P07", refusal(database, "ALTER TABLE staged RENAME TO meter"))
      database:run 'ALTER TABLE meter RENAME TO "Old"; ALTER TABLE staged RENAME TO meter'
      assert.equal("42P01", refusal(database, "ALTER TABLE staged RENAME TO other"))
      database:run(insert:format("meter", 3, 3))
      assert.same({ { "1" } }, database:rows 'SELECT level FROM "Old"')
      database:run('DROP TABLE "Old"; ' .. definition:gsub("meter", "staged"))
      assert.same({ { "2" }, { "3" } }, database:rows "SELECT level FROM meter ORDER BY ts")
      assert.same({}, database:rows "SELECT level FROM staged")
    end)
  end

  it("does not rename a table that a view reads", function()
    local database = databases.kaiwudb "relational"
    database:run "CREATE TABLE a (id INT8 PRIMARY KEY); CREATE VIEW v AS SELECT id FROM a"
    assert.equal("2BP01", refusal(database, "ALTER TABLE a RENAME TO b"))
    database:run "DROP VIEW v; ALTER TABLE a RENAME TO b"
  end)

  it("gives a column a sequence, which a decimal takes only with a cast", function()
    local database = databases.kaiwudb "relational"
    local alter = [[ALTER TABLE t ALTER COLUMN %s SET DEFAULT nextval('"Seq"')%s]]
    database:run 'CREATE TABLE t (id INT8 PRIMARY KEY, d DECIMAL); CREATE SEQUENCE "Seq" START 7'
    assert.equal("XXUUU", refusal(database, alter:format("d", "")))
    database:run(alter:format("id", "") .. "; " .. alter:format("d", "::DECIMAL"))
    database:run "INSERT INTO t (d) VALUES (0); INSERT INTO t (id) VALUES (9)"
    assert.same({ { "7", "0" }, { "9", "8" } }, database:rows "SELECT id, d FROM t ORDER BY id")
    assert.same({ { [[nextval('"Seq"':::STRING)::DECIMAL]] } },
      database:rows "SELECT column_default FROM [SHOW COLUMNS FROM t] WHERE column_name = 'd'")
    assert.equal("2BP01", refusal(database, 'DROP SEQUENCE "Seq"'))
  end)

  it("lists the foreign keys that point at a table, under its present name", function()
    local database = databases.kaiwudb "relational"
    database:run(FAMILY)
    local function details()
      return database:rows [[SELECT details FROM [SHOW CONSTRAINTS FROM child]
        WHERE constraint_type = 'FOREIGN KEY' ORDER BY constraint_name]]
    end
    assert.same({
      { "FOREIGN KEY (p) REFERENCES parent(id) ON DELETE CASCADE ON UPDATE CASCADE" },
      { 'FOREIGN KEY ("Q") REFERENCES parent(code) ON DELETE SET NULL' },
    }, details())
    database:run 'ALTER TABLE parent RENAME TO "Old"'
    assert.equal('FOREIGN KEY ("Q") REFERENCES "Old"(code) ON DELETE SET NULL', details()[2][1])
    assert.same({ { "Old", "child", "fk" } }, database:rows [[
      SELECT DISTINCT p.name, c.name, dependedonby_type FROM kwdb_internal.forward_dependencies
      JOIN kwdb_internal.tables AS p ON p.table_id = descriptor_id
      JOIN kwdb_internal.tables AS c ON c.table_id = dependedonby_id]])
  end)

  it("carries out the actions of foreign keys", function()
    local database = databases.kaiwudb "relational"
    database:run(FAMILY)
    database:run "DELETE FROM parent WHERE id = 1; UPDATE parent SET id = 5 WHERE id = 2"
    assert.same({ { "2", "5", false }, { "3", "3", "30" } },
      database:rows "SELECT * FROM child ORDER BY id")
    assert.equal("23503", refusal(database, "UPDATE parent SET code = 31 WHERE id = 3"))
  end)
end)

describe("The mock", function()
  it("refuses what it does not model, though PostgreSQL would answer", function()
    local server = mock.start()
    finally(server.stop)
    local link <close> = connect(server)
    for _, statement in ipairs {
      "SELECT pg_backend_pid()",
      "SELECT relname FROM pg_catalog.pg_class",
      "CREATE SCHEMA other",
      "SET TIME ZONE 'Asia/Shanghai'",
      "SET search_path = other",
      "VACUUM",
    } do
      assert.equal(fault.UNMODELLED, client.query(link, statement).error.sqlstate, statement)
    end
  end)

  it("stops when told to", function()
    local server = mock.start()
    assert.is_true(listens(server.port))
    server.stop()
    assert.is_false(listens(server.port))
  end)

  it("ends with the process that started it", function()
    local script = 'print(require("spec.support.kaiwudb_mock").start().port)'
    local output = command.check({ "lua5.4", "-e", script }, { env = { LUA_PATH = package.path } })
    assert.is_true(command.wait_until(function() return not listens(tonumber(output)) end, 10))
  end)
end)
