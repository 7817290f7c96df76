-- Each stock recipe, from the command line to the requests that a KDTS mock receives.
local command = require "spec.support.command"
local daemon = require "spec.support.servers.daemon"
local data = require "kdts.base.data"
local mock = require "spec.support.kdts_mock"
local migration = require "spec.support.migration"
local requests = require "spec.backends.kdts.requests"

local WEEK = { "--from", "2026-02-01", "--to", "2026-02-08" }
local RANGE = { beginDateTime = "2026-02-01 00:00:00", endDateTime = "2026-02-08 00:00:00" }
local ROLES = { "--time", "at", "--primary-tags", "gauge" }
local DECLARED = { "--table", "levels", "--columns", "at TIMESTAMPTZ, metres FLOAT8, gauge INT4" }
local IN_UTC = { "--kdts-timezone", "UTC" }
local LISTED = { table = "levels", column = "at,metres,gauge" }
local FIELDS =
  { { index = 0, type = "date" }, { index = 1, type = "double" }, { index = 2, type = "long" } }

local function typed(time, float, int)
  return { { "at", time, "TIMESTAMP" }, { "metres", float, "FLOAT8" }, { "gauge", int, "INT4" } }
end

local function marked(time, tag_type, tag_becomes)
  return {
    { time, "TIMESTAMP", "TIMESTAMP", isTs = true, columnName = time == "_time" and "ts" or time },
    { "metres", "DOUBLE", "FLOAT8" },
    { "gauge", tag_type, tag_becomes, isTag = true, isPrimaryTag = true, nullAble = false },
  }
end

-- The recipe, the source's scheme and more arguments; what KDTS describes; what it is then sent.
local CASES = {
  {
    "mysql", "mysql", type = "MYSQL",
    columns = typed("DATETIME", "DOUBLE", "INT"),
    source = data.overlay(LISTED, { sourceType = "RDBMS" }),
  },
  {
    "mysql_to_ts", "mysql", ROLES, type = "MYSQL", series = true,
    columns = typed("DATETIME", "DOUBLE", "INT"),
    source = data.overlay(LISTED, { sourceType = "RDBMS" }),
  },
  {
    "postgresql", "postgresql", { "--schema", "sea", "--split-by", "gauge" }, type = "POSTGRESQL",
    columns = typed("TIMESTAMP(3)", "FLOAT8", "INT4"),
    source =
      data.overlay(LISTED, { sourceType = "RDBMS", table = "sea.levels", splitPk = "gauge" }),
  },
  {
    "oracle", "oracle", { "--where", "GAUGE > 6" }, type = "ORACLE",
    table = "LEVELS", written = "METRES,GAUGE",
    columns = { { "METRES", "BINARY_DOUBLE", "FLOAT8" }, { "GAUGE", "NUMBER(5,0)", "INT2" } },
    source = {
      sourceType = "RDBMS", table = "LEVELS", where = "GAUGE > 6",
      column = 'TO_CHAR("METRES"),GAUGE',
    },
  },
  {
    "sqlserver", "sqlserver", type = "SQLSERVER",
    columns = typed("DATETIME", "FLOAT", "INT"),
    source = data.overlay(LISTED, { sourceType = "RDBMS" }),
  },
  {
    "clickhouse", "clickhouse", DECLARED, type = "CLICKHOUSE",
    source = data.overlay(LISTED, { sourceType = "RDBMS" }),
  },
  {
    "kaiwudb", "kaiwudb", data.join(DECLARED, ROLES, WEEK, { "--engine", "timeseries" }),
    type = "KAIWUDB", series = true,
    source = data.overlay(LISTED, RANGE,
      { sourceType = "KAIWUDB", tsColumn = "at", splitIntervalS = 86400 }),
  },
  {
    "tdengine", "tdengine", WEEK, type = "TDENGINE3X", series = true,
    columns = marked("at", "INT", "INT4"),
    source = data.overlay(LISTED, RANGE, { sourceType = "TDENGINE" }),
  },
  {
    "tdengine", "tdengine2", data.join(DECLARED, ROLES), type = "TDENGINE2X", series = true,
    source = data.overlay(LISTED, { sourceType = "TDENGINE" }),
  },
  {
    "opentsdb", "opentsdb",
    data.join(WEEK, { "--table", "levels", "--metrics", "high,low", "--tag-keys", "gauge" }),
    type = "OPENTSDB", series = true, written = "ts,high,low",
    source = data.overlay(RANGE,
      { sourceType = "OPENTSDB", table = "levels", column = "levels.high,levels.low" }),
  },
  {
    "mongodb", "mongodb", data.join(DECLARED, ROLES), type = "MONGODB", series = true,
    source = {
      sourceType = "MONGODB",
      collectionName = "levels",
      column = {
        { name = "at", type = "date" },
        { name = "metres", type = "double" },
        { name = "gauge", type = "int" },
      },
    },
  },
  {
    "ftp", "sftp", data.join(DECLARED, ROLES, { "--header", "--delimiter", "\\t" }, IN_UTC),
    type = "FTP", series = true,
    source = {
      sourceType = "FTP", protocol = "sftp", path = { "/tides" }, column = FIELDS,
      skipHeader = true, fieldDelimiter = "\t", encoding = "UTF-8", csvReaderConfig = requests.CSV,
    },
  },
  {
    "hdfs", "hdfs",
    data.join(DECLARED, ROLES, { "--format", "orc", "--principal", "mover", "--keytab", "/k" }),
    type = "HDFS", series = true,
    source = {
      sourceType = "HDFS", path = { "/tides" }, column = FIELDS, fileType = "orc",
      haveKerberos = true, kerberosPrincipal = "mover", kerberosKeytabFilePath = "/k",
    },
  },
}
for scheme, source_type in pairs { influxdb = "INFLUXDB1X", influxdb2 = "INFLUXDB2X" } do
  CASES[#CASES + 1] = {
    "influx", scheme, data.join(WEEK, { "--slice-seconds", "7200" }),
    type = source_type, series = true, written = "ts,metres,gauge",
    columns = marked("_time", "STRING", "VARCHAR"),
    source = data.overlay(RANGE, {
      sourceType = "INFLUXDB", measurement = "levels", column = "_time,metres,gauge",
      splitIntervalS = 7200,
    }),
  }
end

describe("the stock recipe", function()
  local kdts

  after_each(function() kdts:stop() end)

  for _, case in ipairs(CASES) do
    local recipe, scheme, more = table.unpack(case)
    it(("%s has KDTS copy from %s"):format(recipe, scheme), function()
      local name = case.table or "levels"
      kdts = mock.start {
        metadata = case.columns and mock.database(case.type, "tides", { [name] = case.columns }),
      }
      -- Nothing listens there, as when only KDTS can reach the databases.
      local port = daemon.free_port()
      local address = ("mover:secret-word@%s:%d/tides"):format(daemon.HOST, port)
      local result = migration.read(command.kdtslua(data.join({
        recipe, "--via", "kdts", "--kdts", kdts.url, "--yes", "--json",
        "--source", scheme .. "://" .. address, "--target", "kaiwudb://" .. address,
      }, more), { env = kdts:environment { KDTS_BASE_URL = false } }))
      assert.equal("unverified", result.document.status, result.stderr)
      assert.not_matches("secret-word", result.stdout .. result.stderr, 1, true)

      local builds, created = kdts:requests "/datax/build", kdts:requests "/metadata/execute"
      assert.equal(1, #builds)
      local source, target = builds[1].source, builds[1].target
      assert.same({ case.type, port, "secret-word" }, { source.type, source.port, source.password })
      assert.equal(case.series and "TIMESERIES" or "RELATIONAL", target.engine)
      assert.equal(created[1].ddlScript.dbName, target.dbName)
      assert.same({ name }, data.names(created[1].ddlScript.table))
      assert.same({ record = 0 }, builds[1].data.setting.errorLimit)
      assert.same({
        source = case.source,
        target = {
          sourceType = "KAIWUDB",
          table = name,
          column = case.written or LISTED.column,
          writeMode = "insert",
        },
      }, requests.opened(builds[1].tables[1]))
      assert.equal("SUCCEEDED", kdts:scripts()[1].status)
    end)
  end
end)
