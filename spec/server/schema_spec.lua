local daemon = require "spec.support.servers.daemon"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local exchanges = require "spec.server.exchanges"
local influxdb = require "spec.support.servers.influxdb"
local json = require("kdts.core").json
local scratch = require "spec.support.scratch"
local url = require "kdts.base.url"

local call, datasource = exchanges.call, exchanges.datasource

local HARBOR = [[
  CREATE TABLE berths (berth_id INT PRIMARY KEY, label VARCHAR(40) NOT NULL, depth_m DECIMAL(5,2));
  CREATE INDEX ix_label ON berths (label);
  CREATE TABLE calls (id INT PRIMARY KEY, berth INT, note VARCHAR(9) DEFAULT 'a;''b' UNIQUE,
    tons INT CHECK (tons >= 0),
    FOREIGN KEY (berth) REFERENCES berths (berth_id) ON DELETE CASCADE)]]

---Every documented field is there, and with its value unless that names the example's database.
local function assert_like(documented, actual, path)
  for key, value in pairs(documented) do
    local where = ("%s.%s"):format(path or "", key)
    assert.is_not_nil(actual[key], where)
    if type(value) == "table" then
      assert_like(value, actual[key], where)
    elseif value ~= json.null and not (key == "schemaName" or key:find "Type$") then
      assert.equal(value, actual[key], where)
    end
  end
end

local function harbor(system)
  local database = databases[system]()
  database:run(HARBOR)
  return database, datasource(system:upper(), database)
end

describe("a source through the server", function()
  for _, system in ipairs { "mysql", "postgresql" } do
    it("is validated, listed and described: " .. system, function()
      local database, source = harbor(system)
      local nameless = data.overlay(source, { dbName = json.null })
      assert.equal("SUCCEED", call("validate", source))
      assert.equal("SUCCEED", call("validate", nameless))
      assert.is_true(data.set(assert(call("databases", nameless)))[database.name])
      local described = assert(call("metadata", { source = source, metadata = { enable = true } }))
      local documented = exchanges.get("metadata_mysql").response.data
      documented.type, documented.name, documented.tableMap.lifts = source.type, database.name, nil
      assert_like(documented, described)
      assert.equal("DECIMAL(5,2)", described.tableMap.berths.columns[3].columnType)
    end)
  end

  it("has InfluxDB's time and tags marked", function()
    local database = influxdb.database "swell,buoy=b1 height=1.5 1700000000000000001"
    local source = datasource("INFLUXDB1X", data.overlay(database.server,
      { name = database.name, user = influxdb.USER, password = influxdb.PASSWORD }), "TIMESERIES")
    assert.is_true(data.set(assert(call("databases", source)))[database.name])
    local documented = exchanges.get("metadata_influxdb").response.data
    documented.name = database.name
    local described = assert(call("metadata", { source = source }))
    assert_like(documented, described)
    for index, column in ipairs(documented.tableMap.swell.columns) do
      assert.equal(column.sourceColumnType,
        described.tableMap.swell.columns[index].sourceColumnType)
    end
    source.password = "wrong-one"
    assert.matches("^Connection failed: ", call("validate", source))
  end)

  it("fails validation in its data, and a listing with 2001", function()
    local closed =
      datasource("MYSQL", { host = daemon.HOST, port = daemon.free_port(), user = "u" })
    assert.matches("^Connection failed: ", call("validate", closed))
    assert.equal("2001", select(2, call("databases", closed)).code)
  end)
end)

describe("posted DDL", function()
  local function request_for(source, target)
    local script = assert(call("preview",
      { target = target, sourceDb = assert(call("metadata", { source = source })) }))
    return { target = target, ddlScript = script, autoDdl = true }
  end

  local function unreachable()
    return datasource("KAIWUDB",
      { host = daemon.HOST, port = daemon.free_port(), user = "root", name = "d" })
  end

  it("makes the database, and never drops a table", function()
    local database = databases.kaiwudb "relational"
    database:run("DROP DATABASE " .. database.name .. " CASCADE")
    local request = request_for(select(2, harbor "mysql"), datasource("KAIWUDB", database))
    assert.equal("SUCCEED", call("validate", request.target))
    assert(call("execute_ddl", request))
    database:run "INSERT INTO berths VALUES (1, 'a', 2)"
    local _, err = call("execute_ddl", request)
    assert.equal("3003", err.code)
    assert.matches('already exists.*\nin: CREATE TABLE "berths"', err.message)
    assert.equal(1, #database:rows "SELECT * FROM berths")
  end)

  it("is only written, in the state folder, without autoDdl", function()
    local request, folder = exchanges.get("ddl_write_only").request, scratch.folder()
    request.target, request.ddlScript.dbName = unreachable(), "../../up"
    local path = assert(call("execute_ddl", request, { folder = folder }))
    assert.matches("^/sql/kaiwudb_ddl_[%w_]+%.sql$", path:sub(#folder + 1))
    assert.matches(request.ddlScript.table.lifts, scratch.read(path), 1, true)
  end)

  local function rehearse(database, request)
    request.target = data.overlay(unreachable(), { engine = request.target.engine })
    return call("execute_ddl", request,
      { folder = scratch.folder(), rehearse = url.parse(database.url) })
  end

  it("is not rehearsed under a name that PostgreSQL would cut", function()
    local request = exchanges.get("ddl_execute").request
    request.ddlScript.table = { t = ("CREATE TABLE t (%s INT4)"):format(("n"):rep(64)) }
    local _, err = rehearse(databases.postgresql(), request)
    assert.matches("^the name of column", err.message)
  end)

  for _, system in ipairs { "sqlite", "postgresql" } do
    it("is rehearsed with its keys, checks and defaults on " .. system, function()
      local database = databases[system]()
      assert(rehearse(database, request_for(select(2, harbor "mysql"), unreachable())))
      assert(rehearse(database, exchanges.get("ddl_createdb_not_run").request))
      database:run "INSERT INTO calls (id, tons) VALUES (1, 0)"
      assert.same({ { "a;'b" } }, database:rows "SELECT note FROM calls")
      assert.same({}, database:rows "SELECT at, tons, crane, shift FROM lifts")
      for _, row in ipairs { "(1, 'x', 0)", "(2, 'a;''b', 0)", "(2, 'x', -1)" } do
        local insert = "INSERT INTO calls (id, note, tons) VALUES " .. row
        assert.error(function() database:run(insert) end)
      end
    end)

    it("cannot reach a file through " .. system, function()
      local database, path = databases[system](), scratch.folder() .. "/made"
      for _, sql in ipairs {
        "ATTACH DATABASE '%s' AS other", "CREATE TABLE t (a INT4); COPY t TO '%s'",
        "CREATE TABLE t (a INT4 CHECK (pg_read_file('%s') > ''))",
        "CREATE VIEW v AS SELECT \"pg_read_file\"('%s')",
      } do
        local request = exchanges.get("ddl_execute").request
        request.ddlScript.table = { t = sql:format(path) }
        local _, err = rehearse(database, request)
        assert.equal("3003", err.code)
        assert.matches("rehearsal does not run", err.message)
      end
      assert.is_nil(io.open(path))
    end)
  end
end)
