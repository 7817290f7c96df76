-- The calls of KDTS's own client: all DDL first, `*` for columns, all scripts at once, and a limit
-- of 2% on bad rows.
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local influxdb = require "spec.support.servers.influxdb"
local json = require("kdts.core").json
local serve = require "spec.support.serve"

describe("KDTS's own client", function()
  local server, mysql, from

  local function call(path, body, through)
    local envelope = (through or server).call(path, body)
    assert(envelope.code == 0, envelope.message)
    return envelope.data
  end

  local function create(into, names, edit, through)
    local database = call("/datasource/metadata", { source = from, metadata = { enable = true } })
    for name, each in pairs(database.tableMap) do
      database.tableMap[name] = data.has(names, name) and each or nil
      for _, column in ipairs(edit and each.columns or {}) do edit(column) end
    end
    local script = call("/metadata/preview", { target = into, sourceDb = database })
    call("/metadata/execute", { target = into, ddlScript = script, autoDdl = true }, through)
  end

  local function mapping(name, read, written)
    return {
      source = data.overlay({ sourceType = "RDBMS", table = name, column = "*" }, read),
      target = data.overlay({ sourceType = "KAIWUDB", table = name, column = "*" }, written),
    }
  end

  local function copy(into, mappings, through)
    local names = call("/datax/build", { source = from, target = into, tables = mappings,
      data = { enable = true, setting = { errorLimit = { percentage = 0.02 } } } }, through)
    call("/datax/execute", names, through)
    local statuses = {}
    for index, name in ipairs(names) do statuses[index] = (through or server).await(name) end
    return statuses
  end

  local function messages(statuses) return data.pluck(statuses, "message") end

  local function mark(column)
    local name = column.columnName
    column.isTs, column.isPrimaryTag = name == "at", name == "device"
    column.isTag = name == "device" or name == "site"
  end

  setup(function()
    server, mysql = serve.start { "--max-jobs", "2" }, databases.mysql()
    from = serve.datasource("MYSQL", mysql)
    mysql:run [[
      CREATE TABLE sites (id INT PRIMARY KEY);
      CREATE TABLE pumps (id INT PRIMARY KEY, site INT, FOREIGN KEY (site) REFERENCES sites (id));
      CREATE TABLE logs (id INT PRIMARY KEY, pump INT, FOREIGN KEY (pump) REFERENCES pumps (id));
      INSERT INTO sites SELECT seq FROM seq_1_to_100;
      INSERT INTO pumps SELECT seq, seq FROM seq_1_to_100;
      INSERT INTO logs SELECT seq, seq FROM seq_1_to_100;
      CREATE TABLE staff (id INT PRIMARY KEY, boss INT, FOREIGN KEY (boss) REFERENCES staff (id));
      INSERT INTO staff VALUES (20100, NULL);
      INSERT INTO staff SELECT seq, IF(seq < 3, 20100, NULL) FROM seq_1_to_20099;
      CREATE TABLE readings (at TIMESTAMP NOT NULL, device INT NOT NULL, site INT, reading INT);
      INSERT INTO readings VALUES ('2024-01-01', 1, 8, 500), ('2024-01-02', 1, 9, 501)]]
  end)
  teardown(function() server.stop() end)

  describe("with foreign keys", function()
    local into
    before_each(function()
      into = serve.datasource("KAIWUDB", databases.kaiwudb "relational")
      create(into, { "sites", "pumps", "logs" })
    end)

    it("gets every row, though children come first and fill all places", function()
      local whole = "100 rows written, verified"
      assert.same({ whole, whole, whole },
        messages(copy(into, { mapping "logs", mapping "pumps", mapping "sites" })))
    end)

    it("is told which rows are lost within its limit", function()
      local status = copy(into, { mapping "pumps", mapping("sites", { where = "id <> 7" }) })[1]
      assert.same({ "SUCCEEDED", 1 }, { status.status, status.rejectedRows })
      assert.is_nil(status.verified)
      assert.matches("1 rejected, incomplete\nNot copied:\nid=.?7.?: .*foreign key", status.message)
    end)

    it("starts no child of a table that failed", function()
      local status = copy(into, { mapping "pumps", mapping("sites", { where = "nonsense" }) })[1]
      assert.same({ "FAILED", 0 }, { status.status, status.writtenRows })
      assert.matches("it did not start, since MYSQL2KAIWUDB", status.message)
    end)
  end)

  it("gets rows that refer to later rows of their own table", function()
    local target = databases.kaiwudb "relational"
    local into = serve.datasource("KAIWUDB", target)
    create(into, { "staff" })
    assert.same({ "20,099 rows written, verified", "1 row written, verified" }, messages(copy(into,
      { mapping("staff", { where = "id <> 5" }), mapping("staff", { where = "id = 5" }) })))
    assert.same({ { "2" } }, target:rows "SELECT count(*) FROM staff WHERE boss = 20100")
  end)

  it("pairs * by name, and refuses where that has two readings", function()
    local target = databases.kaiwudb "timeseries"
    local into, first = serve.datasource("KAIWUDB", target, "TIMESERIES"), { where = "site = 8" }
    create(into, { "readings" }, mark)
    target:run [[CREATE TABLE renamed (ts TIMESTAMPTZ NOT NULL, reading INT)
      TAGS (device INT NOT NULL, site INT) PRIMARY TAGS (device)]]
    target:run [[CREATE TABLE unclear (ts TIMESTAMPTZ NOT NULL, v INT)
      TAGS (device INT NOT NULL, site INT) PRIMARY TAGS (device)]]
    local statuses = copy(into, { mapping("readings", first),
      mapping("readings", first, { table = "renamed" }),
      mapping("readings", first, { table = "unclear" }) })
    for _, name in ipairs { "readings", "renamed" } do
      assert.same({ { "1", "8", "500" } },
        target:rows("SELECT device, site, reading FROM " .. name))
    end
    assert.matches('cannot be paired: "device"', statuses[3].message)
  end)

  it("copies measurements that have five tags or none", function()
    local influx, target = influxdb.database [[
wide,a=1,b=1,c=1,d=1,e=1 v=1.5 1700000000000000001
wide,a=1,b=1,c=1,d=1,e=2 v=2.5 1700000000000000001
wide,a=1 v=3.5 1700000000000000001
bare v=4.5 1700000000000000001]], databases.kaiwudb "timeseries"
    local mysql_source, into = from, serve.datasource("KAIWUDB", target, "TIMESERIES")
    finally(function() from = mysql_source end)
    from = serve.datasource("INFLUXDB1X", data.overlay(influx.server,
      { name = influx.name, user = influxdb.USER, password = influxdb.PASSWORD }), "TIMESERIES")
    create(into, { "wide", "bare" })
    local function measurement(name, read, written)
      return mapping(name, { sourceType = "INFLUXDB", measurement = name, column = read,
        beginDateTime = "2023-01-01 00:00:00", endDateTime = "2024-01-01 00:00:00" },
        { column = written })
    end
    assert.same({ "3 rows written, verified", "1 row written, verified" }, messages(copy(into,
      { measurement("wide", "_time,a,b,c,d,e,v", "ts,a,b,c,d,e,v"), measurement "bare" })))
    assert.same({ { "1", "1.5" }, { "2", "2.5" }, { false, "3.5" } },
      target:rows "SELECT e, v FROM wide ORDER BY v")
  end)

  it("runs a preSql that holds a password, and leaves that nowhere on the disk", function()
    local target = databases.kaiwudb "relational"
    local sql = { "CREATE TABLE sites (id INT PRIMARY KEY)", "CREATE TABLE logins (url TEXT)",
      "INSERT INTO logins VALUES ('mysql://mover:Zq9hunter@db1/plant')" }
    assert.same({ "100 rows written, verified" }, messages(copy(serve.datasource("KAIWUDB", target),
      { mapping("sites", nil, { preSql = sql }) })))
    assert.same({ { "mysql://mover:Zq9hunter@db1/plant" } }, target:rows "SELECT * FROM logins")
    local found = require("spec.support.command").run { "grep", "-rl", "Zq9hunter", server.folder }
    assert.same({ 1, "" }, { found.status, found.stdout })
  end)

  it("makes its table in preSql", function()
    local target = databases.kaiwudb "relational"
    assert.same({ "100 rows written, verified" }, messages(copy(serve.datasource("KAIWUDB", target),
      { mapping("sites", nil, { preSql = { "CREATE TABLE sites (id INT PRIMARY KEY)" } }) })))
  end)

  for _, system in ipairs { "sqlite", "postgresql" } do
    it("fails a tag that changes within a series, in a rehearsal on " .. system, function()
      local own = serve.start { "--rehearse", databases[system]().url }
      finally(own.stop)
      local into = serve.datasource("KAIWUDB", mysql, "TIMESERIES")
      create(into, { "readings" }, mark, own)
      local function message(where, written)
        return copy(into, json.array { mapping("readings", { where = where }, written) }, own)[1]
          .message
      end
      assert.matches("tag changes within 1 series", message())
      assert.equal("1 row written, verified", message "site = 8")
      assert.matches("tag changes within 1 series", message "site = 9")
      assert.matches("tag changes within 1 series", message(nil, { table = "made", preSql = {
        [[CREATE TABLE made (at TIMESTAMPTZ NOT NULL, reading INT)
          TAGS (device INT NOT NULL, site INT) PRIMARY TAGS (device)]] } }))
    end)
  end
end)
