local build = require "kdts.server.operations.build"
local command = require "spec.support.command"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local errors = require "kdts.base.errors"
local http_server = require "spec.support.http_server"
local json = require("kdts.core").json
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"
local script = require "kdts.server.script"
local serve = require "spec.support.serve"
local uv = require "luv"
local vsftpd = require "spec.support.servers.vsftpd"

local datasource = serve.datasource

local function mapping(from, into)
  return {
    source = data.overlay({ sourceType = "RDBMS", table = "r" }, from),
    target = data.overlay({ sourceType = "KAIWUDB", table = "t", column = "*" }, into),
  }
end

local function block(limit, speed, each)
  return {
    enable = true, core = { transport = { channel = { speed = each } } },
    setting = { errorLimit = limit, speed = speed },
  }
end

describe("building scripts", function()
  local place = { host = "127.0.0.1", port = 1, user = "u", password = "pw-9", name = "d" }
  local function request(fields)
    return data.overlay({
      source = datasource("MYSQL", place), target = datasource("KAIWUDB", place), data = block(),
      tables = { mapping() },
    }, fields)
  end
  local function files(from)
    from = data.overlay({ sourceType = "HDFS", path = '["/a"]', fileType = "text" }, from)
    return { source = datasource("HDFS", place), tables = { mapping(from) } }
  end

  for name, case in pairs {
    ["no data block"] = { "1001", { data = json.null } },
    ["a percentage of 5"] = { "1001", { data = block { percentage = 5 } } },
    ["an unknown write mode"] = { "1001", { tables = { mapping(nil, { writeMode = "x" }) } } },
    ["an unknown source"] = { "1002", { source = datasource("DB2", place) } },
    ["another target"] = { "1003", { target = datasource("MYSQL", place) } },
    ["a mapping with one side"] = { "1004", { tables = { { source = mapping().source } } } },
    ["unequal lists"] = { "1004", { tables = { mapping({ column = "a,b" }, { column = "a" }) } } },
    ["where beside a query"] =
      { "4001", { tables = { mapping { querySql = { "SELECT 1" }, where = "a" } } } },
    ["a keytab"] = { "4001",
      files { haveKerberos = true, kerberosPrincipal = "p", kerberosKeytabFilePath = "/k" } },
    ["a relative path"] = { "4001", files { path = '["a.csv"]' } },
  } do
    it(("answers %s to %s"):format(case[1], name), function()
      assert.equal(case[1], select(2, errors.try(build, request(case[2]), {})).code)
    end)
  end

  it("keeps passwords apart", function()
    local built = build(request(), {})[1]
    assert.same({ "MYSQL", "t", "pw-9" },
      { built.type, built.table, built.secrets.source.password })
    built.secrets = nil
    assert.is_nil(json.encode(built):find("pw-9", 1, true))
  end)

  it("takes channels from the rates", function()
    local settings = block(nil, { record = 3000, channel = 9 }, { record = 1000, byte = 50 })
    local job = script.outline(build(request { data = settings }, {})[1], {})
    assert.same({ 3, 3000, 150, 0 },
      { job.jobs, job.max_rows_per_second, job.max_bytes_per_second, job.max_rejects })
  end)

  it("lets no SQL name a file in a rehearsal", function()
    local context = { rehearse = require("kdts.base.url").parse "sqlite:rehearsal.db" }
    local tables = { mapping(nil, { preSql = { "DELETE FROM t; VACUUM INTO 'copy.db'" } }) }
    local _, err = errors.try(build, request { tables = tables }, context)
    assert.matches("a rehearsal cannot run `VACUUM", err.message)
  end)
end)

describe("a script", function()
  local server, mysql
  setup(function()
    server, mysql = serve.start(), databases.mysql()
    mysql:run [[CREATE TABLE r (id INT PRIMARY KEY, at DATETIME, v VARCHAR(9));
      INSERT INTO r
      VALUES (1, '2024-01-01', 'a'), (2, '2024-01-02', 'b'), (3, '2024-01-03', 'long')]]
  end)
  teardown(function() server.stop() end)

  local function run(request, through)
    through = through or server
    local built = through.call("/datax/build",
      data.overlay({ source = datasource("MYSQL", mysql), data = block() }, request))
    assert.equal(0, built.code, built.message)
    assert.equal(0, through.call("/datax/execute", built.data).code)
    local statuses = {}
    for index, name in ipairs(built.data) do
      statuses[index] = command.wait_until(function()
        uv.sleep(20)
        local status = through.call("/datax/status?scriptName=" .. name).data
        return (status.status == "SUCCEEDED" or status.status == "FAILED") and status
      end)
      statuses[index] = statuses[index].status .. ": " .. statuses[index].message
    end
    return table.unpack(statuses)
  end

  local function table_of(columns, engine)
    local target = databases.kaiwudb(engine)
    target:run("CREATE TABLE t " .. columns)
    local into = datasource("KAIWUDB", target, engine and engine:upper())
    return target, function(limit, ...)
      return run { target = into, tables = { ... }, data = block(limit) }
    end
  end

  it("pairs columns, expressions and constants by position, between its SQL", function()
    local target, copy = table_of "(k INT8 PRIMARY KEY, v TEXT, id INT8, n TEXT DEFAULT 'd')"
    target:run "INSERT INTO t VALUES (2, 'old', 0, '')"
    assert.equal("SUCCEEDED: 2 rows written, verified", copy(nil, mapping(
      { column = "ID, concat(v, ',', id), 7 as plant, NULL", where = "id > 1", splitPk = "id" },
      { column = "K,v,id,n", preSql = { "DELETE FROM @table WHERE k = 2" },
        postSql = { "DELETE FROM t WHERE k = 3" } })))
    assert.same({ { "2", "b,2", "7", false } }, target:rows "SELECT * FROM t")
  end)

  it("runs queries whose outputs share a name", function()
    local query = "SELECT a.id, b.id FROM r a JOIN r b ON b.id = a.id + 1"
    local postgresql = databases.postgresql()
    postgresql:run "CREATE TABLE r AS SELECT generate_series(1, 3) AS id"
    for type, source in pairs { MYSQL = mysql, POSTGRESQL = postgresql } do
      local target = table_of "(a INT8 PRIMARY KEY, b INT8)"
      assert.equal("SUCCEEDED: 3 rows written, verified", run {
        source = datasource(type, source), target = datasource("KAIWUDB", target),
        tables = { mapping { querySql = { query .. ";", "SELECT 9, count(*) FROM r" } } },
      })
      assert.same({ { "1", "2" }, { "2", "3" }, { "9", "3" } },
        target:rows "SELECT * FROM t ORDER BY a")
    end
  end)

  it("succeeds within its error limit, fails beyond it, and can upsert", function()
    local target, copy = table_of "(id INT8 PRIMARY KEY, v VARCHAR(4))"
    local whole = { column = "id,v" }
    target:run "INSERT INTO t VALUES (1, 'old')"
    assert.matches("^SUCCEEDED: 2 rows written, 1 rejected, incomplete\nNot copied:\nid=.?1",
      copy({ percentage = 0.5 }, mapping(whole)))
    assert.matches("^FAILED: .*3 of the 3 rows read were rejected",
      copy({ record = 2 }, mapping(whole)))
    assert.equal("SUCCEEDED: 3 rows written, verified",
      copy(nil, mapping(whole, { writeMode = "upsert" })))
    assert.same({ { "a" } }, target:rows "SELECT v FROM t WHERE id = 1")
  end)

  it("shares a time-series table, and overwrites no row unasked", function()
    local target, copy = table_of(
      "(ts TIMESTAMPTZ NOT NULL, v VARCHAR(9)) TAGS (id INT NOT NULL) PRIMARY TAGS (id)",
      "timeseries")
    local function part(where, into) return mapping({ column = "at,v,id", where = where }, into) end
    assert.same({ "SUCCEEDED: 1 row written, verified", "SUCCEEDED: 1 row written, verified" },
      { copy(nil, part "id = 1", part "id = 2") })
    assert.matches("^SUCCEEDED: 1 row written, 2 rejected, incomplete",
      copy({ record = 2 }, part()))
    assert.equal("SUCCEEDED: 3 rows written, verified",
      copy(nil, part(nil, { writeMode = "upsert" })))
    assert.same({ { "3" } }, target:rows "SELECT count(*) FROM t")
  end)

  it("discovers tables", function()
    local target = databases.kaiwudb()
    target:run "CREATE TABLE r (v TEXT, id INT8, at TIMESTAMP)"
    assert.equal("SUCCEEDED: 3 rows written, verified",
      run { target = datasource("KAIWUDB", target), tables = json.array() })
    assert.same({ { "long" } }, target:rows "SELECT v FROM r WHERE id = 3")
  end)

  it("takes some columns of a remote file by their index", function()
    local files, path = vsftpd.start {}, scratch.file("w.csv",
      "column_2;b;c;d\n12345678901234567.25;x;31.01.2024T08;y\n")
    finally(function() files:stop() end)
    assert(uv.fs_chmod(path:match "^(.*)/", tonumber("755", 8)))
    local target = table_of "(at TIMESTAMP, kg DECIMAL(20,2), site TEXT)"
    local login = { host = files.host, port = files.port, user = "anonymous",
      password = vsftpd.PASSWORD }
    assert.equal("SUCCEEDED: 1 row written, verified", run {
      source = datasource("FTP", login), target = datasource("KAIWUDB", target),
      tables = { mapping {
        sourceType = "FTP", path = json.encode { path }, skipHeader = true, fieldDelimiter = ";",
        timeout = 5000, connectPattern = "PASV",
        column = json.encode { { index = 2, type = "date", format = "dd.MM.yyyy'T'HH" },
          { index = 0, type = "double" }, { value = "north", type = "string" } },
      } },
    })
    assert.same({ { "12345678901234567.25", "north" } },
      target:rows "SELECT kg, site FROM t WHERE at = '2024-01-31 08:00:00'")
  end)

  it("reads a range of each kind of time series", function()
    local noon = 1714564800000
    local own = table_of(
      "(at TIMESTAMPTZ NOT NULL, x FLOAT8) TAGS (m VARCHAR(8) NOT NULL) PRIMARY TAGS (m)",
      "timeseries")
    own:run [[INSERT INTO t VALUES ('2024-05-01 12:00:00+00:00', 1.5, 'a'),
      ('2024-05-01 13:00:00+00:00', 2, 'a')]]
    local opentsdb = http_server.start { handler = "spec.support.series_mocks.opentsdb",
      options = { series = { { metric = "t.x", tags = { m = "a" },
        points = { { noon, "1.5" }, { noon + 3600000, "2" } } } } } }
    local tdengine = http_server.start { handler = "spec.support.series_mocks.tdengine",
      options = { version = "3.3.6.0", tables = { t = {
        columns = { { "at", "TIMESTAMP", 8, "" }, { "x", "DOUBLE", 8, "" } },
        rows = { { time = noon, x = "1.5" }, { time = noon + 3600000, x = "2" } },
      } } } }
    finally(function() opentsdb:stop() tdengine:stop() end)
    tdengine.user, tdengine.password, tdengine.name = "root", "cold-store-4", "plant"
    for _, case in ipairs {
      { "KAIWUDB", own, { sourceType = "KAIWUDB", column = "at,x,m", tsColumn = "at",
        splitIntervalS = 60 }, "ts,v,m" },
      { "TDENGINE3X", tdengine, { sourceType = "TDENGINE", column = "at,x,'a' as m" }, "ts,v,m" },
      { "OPENTSDB", opentsdb, { sourceType = "OPENTSDB", column = "t.x" }, "ts,v" },
    } do
      local target = table_of(
        "(ts TIMESTAMPTZ NOT NULL, v FLOAT8) TAGS (m VARCHAR(8) NOT NULL) PRIMARY TAGS (m)",
        "timeseries")
      local range =
        { table = "t", beginDateTime = "2024-05-01 12:00:00", endDateTime = "2024-05-01 13:00:00" }
      assert.equal("SUCCEEDED: 1 row written, verified", run {
        source = datasource(case[1], case[2], "TIMESERIES"),
        target = datasource("KAIWUDB", target, "TIMESERIES"),
        tables = { mapping(data.overlay(range, case[3]), { column = case[4] }) },
      })
      assert.same({ { "1.5", "a" } }, target:rows "SELECT v, m FROM t")
    end
  end)

  describe("in a rehearsal", function()
    local function rehearse(columns, trigger)
      local target = databases.sqlite()
      target:run(("CREATE TABLE t %s; CREATE TRIGGER other AFTER INSERT ON t WHEN new.id = 2 "
        .. "BEGIN %s; END"):format(columns, trigger))
      local own = serve.start { "--rehearse", target.url }
      local status = run({ tables = { mapping { column = "id,v" } },
        target = datasource("KAIWUDB", mysql) }, own)
      own.stop()
      return status
    end

    it("overwrites no row of a time series", function()
      local target = databases.sqlite()
      migration.expect(0, { "mysql_to_ts", "--table", "r", "--time", "at", "--primary-tags", "id" },
        mysql, target)
      local own = serve.start { "--rehearse", target.url }
      finally(own.stop)
      assert.matches("^SUCCEEDED: 0 rows written, 3 rejected, incomplete", run({
        tables = { mapping({ column = "at,id,v" }, { table = "r", column = "at,id,v" }) },
        target = datasource("KAIWUDB", mysql, "TIMESERIES"), data = block { record = 3 },
      }, own))
    end)

    for _, columns in ipairs { "(id INTEGER PRIMARY KEY, v TEXT)", "(id INTEGER, v TEXT)" } do
      it("ignores rows that others add to " .. columns, function()
        assert.equal("SUCCEEDED: 3 rows written, verified",
          rehearse(columns, "INSERT INTO t VALUES (9, 'theirs')"))
      end)

      it("fails if its own rows are altered in " .. columns, function()
        assert.matches("^FAILED: the target differs.*id=2",
          rehearse(columns, "UPDATE t SET v = 'x' WHERE id = 2"))
      end)
    end
  end)
end)
