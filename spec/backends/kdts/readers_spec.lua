-- What the builtin readers add to a plan whose rows KDTS copies.
local command = require "spec.support.command"
local daemon = require "spec.support.servers.daemon"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local mock = require "spec.support.kdts_mock"
local http_server = require "spec.support.http_server"
local influxdb = require "spec.support.servers.influxdb"
local socket = require "socket"

local RANGE = { "--from", "1970-01-01", "--to", "1970-01-02" }
local SERIES = {
  { "at", "TIMESTAMP", "TIMESTAMP", isTs = true },
  { "v", "DOUBLE", "FLOAT8" },
  { "gauge", "INT", "INT4", isTag = true, isPrimaryTag = true, nullAble = false },
}

describe("a plan for KDTS", function()
  local function plan(recipe, source_url, source_type, columns, more)
    local metadata = mock.database(source_type, "plant", { t = columns })
    local kdts = mock.start { metadata = metadata }
    local result = command.kdtslua(data.join({
      "plan", recipe, "--via", "kdts", "--source", source_url,
      "--target", ("kaiwudb://loader@%s:%d/plant"):format(daemon.HOST, daemon.free_port()),
    }, more), { env = kdts:environment() })
    kdts:stop()
    return (result.stdout .. result.stderr):gsub("%s+", " "), result.status
  end

  it("has PostgreSQL's rows checked", function()
    local source = databases.postgresql()
    source:run [[CREATE TABLE t (at TIMESTAMP(3), v FLOAT8, gauge INT);
      INSERT INTO t VALUES (NULL, 1, 1)]]
    local shown = plan("postgresql", source.url, "POSTGRESQL",
      { { "at", "TIMESTAMP(3)", "TIMESTAMP" }, SERIES[2], { "gauge", "INT4", "INT4" } },
      { "--engine", "timeseries", "--time", "at", "--primary-tags", "gauge" })
    assert.not_matches("The source cannot be read from here", shown)
    assert.matches("1 row cannot be stored", shown)
  end)

  it("has InfluxDB's points checked, if both see the same columns", function()
    local source = influxdb.database "t v=1.5 1000000000\nt,gauge=a v=2.5 2000000000"
    local time = { "_time", "TIMESTAMP", "TIMESTAMP", isTs = true, columnName = "ts" }
    local gauge = data.overlay(SERIES[3], { "gauge", "STRING", "VARCHAR" })
    local other = data.overlay(SERIES[2], { "w" })
    local shown = plan("influx", source.url, "INFLUXDB1X", { time, SERIES[2], gauge }, RANGE)
    assert.matches("1 row cannot be stored", shown)
    shown = plan("influx", source.url, "INFLUXDB1X", { time, other, gauge }, RANGE)
    assert.matches("see different columns", shown)
  end)

  it("says why a reader that fails could not check the rows", function()
    local server = http_server.start {
      handler = "spec.support.series_mocks.tdengine",
      options = { version = "3.3.6.0", tables = {} },
    }
    finally(function() server:stop() end)
    local address = ("tdengine://root:cold-store-4@%s:%d/other"):format(server.host, server.port)
    local shown, status = plan("tdengine", address, "TDENGINE3X", SERIES, RANGE)
    assert.equal(0, status, shown)
    assert.matches('cannot be read from here %(.*no database "other"', shown)
  end)

  it("waits only a moment for a source that says nothing", function()
    local silent = assert(socket.bind(daemon.HOST, 0))
    finally(function() silent:close() end)
    local address, started = ("tdengine://root@%s:%d/plant"):format(silent:getsockname()), os.time()
    assert.matches("The source cannot be read from here",
      (plan("tdengine", address, "TDENGINE3X", SERIES, RANGE)))
    assert.is_true(os.time() - started < 15)
  end)
end)
