local conformance = require "spec.support.reader_conformance"
local databases = require "spec.support.databases"
local dropping = require "spec.support.dropping"
local http_server = require "spec.support.http_server"
local migration = require "spec.support.migration"
local support = require "spec.connectors.sources.series_support"

local MAY = 1714557600000

local function start(options)
  local server =
    http_server.start { handler = "spec.support.series_mocks.opentsdb", options = options }
  server.url = ("opentsdb://%s:%d"):format(server.host, server.port)
  return server
end

conformance("OpenTSDB", {
  engine = "timeseries",
  names = { at = "ts" },
  lacks = { "note" },
  chunks = true,
  make = function(rows)
    local series = {}
    for name, form in pairs { n = "%d", big = "%d", x = "%.17g" } do
      for device = 1, 3 do
        local points = {}
        for n = device, #rows, 3 do
          points[#points + 1] = { rows[n].epoch_ms, form:format(rows[n][name]) }
        end
        series[#series + 1] =
          { metric = "r." .. name, tags = { device = rows[device].device }, points = points }
      end
    end
    return start({ series = series }).url,
      'tables = { r = { structure = kdts.structure "n INT8, big INT8, x FLOAT8" } }'
  end,
})

describe("OpenTSDB", function()
  local SERIES = {
    { metric = "wind.speed", tags = { mast = "a" }, points = { { MAY, "1.5" }, { MAY + 1, "2" } } },
    { metric = "wind.speed", tags = { mast = "b" }, points = { { MAY, "3" } } },
    { metric = "wind.gust", tags = { mast = "a" }, points = { { MAY + 1, "9.25" } } },
    { metric = "ticks", tags = { value = "v" }, points = { { MAY, "9007199254740993" } } },
  }
  local server

  after_each(function() server:stop() end)

  it("lists the metrics that the server suggests only for their first letter", function()
    server = start { series = { { metric = "débit" }, { metric = "énergie" }, { metric = "µs" } } }
    local source <close> = support.open(server)
    assert.same({ "débit", "µs", "énergie" }, support.names(source))
  end)

  it("finds by id the metrics that the server never suggests, or says that it cannot", function()
    local series = { { metric = "温度" }, { deleted = true }, { metric = "a" }, { metric = "ÿ" } }
    server = start { series = series }
    assert.same({ "a", "ÿ", "温度" }, support.names(support.open(server)))
    assert.equal(1, #support.open(server):left_behind())
    server:stop()
    server = start { series = series, random_ids = true }
    assert.matches("metrics whose names", support.open(server):left_behind()[2])
  end)

  it("counts the rows that a faulty reader drops, of one metric or of several", function()
    local lull = { metric = "wind.gust", tags = { mast = "b" }, points = { { MAY + 2, "0" } } }
    server = start { series = { lull, table.unpack(SERIES) } }
    local one = dropping.expect_caught("opentsdb", server, databases.sqlite(),
      "--table", "wind.speed", "--to", "2024-05-01T10:00:00.001Z")
    local both = dropping.expect_caught("opentsdb", server, databases.sqlite(),
      "--table", "wind", "--metrics", "speed,gust")
    assert.same({ 2, 1, 4, 3 }, { one.counted, one.read, both.counted, both.read })
    local source = support.open(server)
    local large = support.selection(source, "wind.speed")
    large.table.estimated_rows = 1 << 30
    assert.equal(3, source:count(large))
  end)

  it("rejects a float that may be a rounded integer, unless that is allowed", function()
    local points = {}
    for n, value in ipairs { "9007199254740993", "1.5", "7", "1.0E20", "9007199254740994" } do
      points[n] = { MAY + n, value }
    end
    server = start { series = { { metric = "m", tags = { k = "v" }, points = points } } }
    local _, kinds = support.rows(support.open(server), "m")
    assert.same({ "invalid", "float", "float", "float", "int" },
      { kinds[1][2], kinds[2][2], kinds[3][2], kinds[4][2], kinds[5][2] })
    migration.expect(0, "opentsdb", server, databases.sqlite(), "--allow-rounding")
  end)

  it("has each metric copied by the stock recipe, and no integer rounded", function()
    server = start { series = SERIES }
    local target = databases.sqlite()
    migration.expect(0, "opentsdb", server, target, "--table", "wind.speed")
    assert.same({ { "a", "1.5" }, { "a", "2.0" }, { "b", "3.0" } },
      target:rows 'SELECT mast, value FROM "wind.speed" ORDER BY 1, 2')
    assert.matches("9007199254740993",
      migration.expect(4, "opentsdb", server, target, "--table", "ticks").stderr)
  end)

  it("has metrics put side by side", function()
    server = start { series = SERIES }
    local target = databases.sqlite()
    migration.expect(0, "opentsdb", server, target, "--table", "wind", "--metrics", "speed,gust",
      "--tag-keys", "mast")
    assert.same({ { "a", "1.5", false }, { "a", "2.0", "9.25" }, { "b", "3.0", false } },
      target:rows "SELECT mast, speed, gust FROM wind ORDER BY 1, 2")
  end)

  it("finds points in all of time with few queries, and obeys a range", function()
    local points = { { 1000, "1" }, { MAY, "2" }, { MAY + 1, '"NaN"' }, { 4000000000000, "4" } }
    server = start { series = { { metric = "m", tags = { k = "v" }, points = points } } }
    local source = support.open(server)
    local selection = support.selection(source, "m")
    assert.is_true(#server:requests() < 20)
    local rows = support.read(source, selection)
    assert.same({ 4, "NaN" }, { #rows, rows[3][2] })
    assert.same({ { "2024-05-01 10:00:00+00:00", "2", "v" } }, (support.rows(source, "m",
      support.range("ts", "2024-05-01 10:00:00", "2024-05-01 10:00:00.001"))))
  end)

  it("notices missing points and a query that timed out", function()
    server = start { series = SERIES, loses = 1 }
    local source = support.open(server)
    local selection = support.selection(source, "wind.speed")
    local function failure()
      return support.failure(support.read, source, selection, { rows = 3 }).message
    end
    assert.matches("counts 3 values of wind.speed, but sent 1", failure())
    server:script { { body = '[{"metric":"wind.speed","tags":{},"dps":{}}]' } }
    assert.matches("times out", failure())
  end)
end)
