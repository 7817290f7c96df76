local conformance = require "spec.support.reader_conformance"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local http_server = require "spec.support.http_server"
local json = require("kdts.core").json
local migration = require "spec.support.migration"
local support = require "spec.connectors.sources.series_support"

local OLD, NEW = "2.6.0.34", "3.3.6.0"
local TIME = { "at", "TIMESTAMP", 8, "" }

local function start(options)
  local server =
    http_server.start { handler = "spec.support.series_mocks.tdengine", options = options }
  local scheme = options.version:find "^2" and "tdengine2" or "tdengine"
  server.url = ("%s://root:cold-store-4@%s:%d/plant"):format(scheme, server.host, server.port)
  return server
end

local function super_table(rows)
  local spelt = {}
  for n, row in ipairs(rows) do
    spelt[n] = { time = row.epoch_ms, tbname = json.encode("of_" .. row.device) }
    for _, name in ipairs { "n", "big", "x", "note", "device" } do
      spelt[n][name] = row[name] and json.encode(row[name])
    end
  end
  return {
    rows = spelt,
    columns = {
      TIME, { "n", "INT", 4, "" }, { "big", "BIGINT", 8, "" }, { "x", "DOUBLE", 8, "" },
      { "note", "NCHAR", 40, "" }, { "device", "BINARY", 8, "TAG" },
    },
  }
end

local function plain_table(count, value)
  local rows = {}
  for n = 1, count do rows[n] = { time = n, v = value or tostring(n) } end
  return { columns = { TIME, { "v", "DOUBLE", 8, "" } }, rows = rows }
end

for _, version in ipairs { OLD, NEW } do
  conformance("TDengine " .. version, {
    engine = "timeseries",
    chunks = true,
    make = function(rows)
      return start({ version = version, tables = { r = super_table(rows) } }).url
    end,
  })
end

describe("TDengine", function()
  local server

  local function open(version, tables, options)
    server = start(data.overlay({ version = version, tables = tables }, options))
    return support.open(server)
  end

  after_each(function() server:stop() end)

  for _, version in ipairs { OLD, NEW } do
    it(version .. " has its plain and super tables copied by the stock recipe", function()
      local row = { epoch_ms = 5, device = "d", n = 1 }
      open(version, { plain = plain_table(3), super = super_table { row } })
      local target = databases.sqlite()
      local result = migration.expect(0, "tdengine", server, target)
      assert.matches("has no snapshots", table.concat(result.document.notes))
      assert.same({ { "plain", "3" } }, target:rows "SELECT tbname, count(*) FROM plain")
      assert.same({ { "of_d", "d" } }, target:rows "SELECT tbname, device FROM super")
    end)

    it(version .. " keeps nanoseconds, and obeys a range and `where`", function()
      local source = open(version, { t = plain_table(9) }, { precision = "ns" })
      local range = support.range("at", nil, "1970-01-01 00:00:00.000000005")
      assert.same({ { "1970-01-01 00:00:00.000000004+00:00", "4", "t" } },
        (support.rows(source, "t", data.overlay(range, { where = "v >= 4" }))))
      local wrong = support.selection(source, "t", { where = "w >= 4" })
      assert.equal("usage", support.failure(source.check, source, wrong).kind)
    end)
  end

  it("reads each type", function()
    local columns, row, expected = { TIME }, { time = -1, tbname = '"c"' }, {}
    for index, case in ipairs {
      { "BOOL", "1", "true" },
      { "BIGINT UNSIGNED", "18446744073709551615", "18446744073709551615" },
      { "FLOAT", "0.1", "0.10000000149011612" },
      { "DECIMAL(20, 2)", '"-123456789012345678.90"', "-123456789012345678.90" },
      { "VARBINARY", '"00ff"', "\\x00ff" },
      { "JSON", '{"a":[1.50,null],"b":{"c":"]"}}', '{"a":[1.50,null],"b":{"c":"]"}}', "TAG" },
    } do
      columns[index + 1], row["c" .. index] = { "c" .. index, case[1], 16, case[4] or "" }, case[2]
      expected[index] = case[3]
    end
    table.insert(expected, #expected, "c")
    assert.same({ data.join("1969-12-31 23:59:59.999+00:00", expected) },
      (support.rows(open(NEW, { t = { columns = columns, rows = { row } } }), "t")))
  end)

  describe("with escaped surrogates", function()
    local function read(spelt)
      local texts = plain_table(1, '"' .. spelt .. '"')
      texts.columns[2] = { "v", "NCHAR", 8, "" }
      return support.rows(open(NEW, { t = texts }), "t")
    end

    for _, half in ipairs { [[a\ud83db]], [[\uDE00]], [[\ud83d\u0041]], [=[]\ud83d]]=] } do
      it("refuses the half pair in " .. half, function()
        assert.matches("half of a surrogate pair", support.failure(read, half).message)
      end)
    end

    it("keeps a look-alike, and whole pairs wherever the reply is cut", function()
      assert.equal([[\ud83d]] .. ("\u{1F600}."):rep(20000),
        read([[\\ud83d]] .. ([[\ud83d\ude00.]]):rep(20000))[1][2])
    end)
  end)

  it("2 is read in pages within its row limit", function()
    local source = open(OLD, { t = plain_table(10300) }, { row_limit = 10240 })
    assert.equal(10300, #support.rows(source, "t"))
  end)

  it("notices a reply that ends at the row limit", function()
    local source = open(NEW, { t = plain_table(9) }, { row_limit = 5 })
    local err = support.failure(support.rows, source, "t")
    assert.matches("counts 9 .* sent 5", err.message)
    assert.matches("restfulRowLimit", err.hint)
  end)

  it("notices a list of tables that ends at the row limit", function()
    local source = open(OLD, { a = plain_table(1), b = plain_table(1) }, { row_limit = 2 })
    assert.matches("counts 2 tables", support.failure(support.names, source).message)
  end)

  it("notices a NaN that was sent as null", function()
    local source = open(NEW, { t = plain_table(1, "NaN") })
    assert.matches("NaN", support.failure(support.rows, source, "t").hint)
  end)

  it("2 without taosAdapter gives floats only by choice", function()
    open("2.2.2.0", { t = plain_table(1, "0.123456789") }, { no_adapter = true })
    local refused = migration.expect(2, "tdengine", server, databases.sqlite())
    assert.matches("would round", refused.stderr)
    migration.expect(0, "tdengine", server, databases.sqlite(), "--allow-rounding")
  end)

  it("explains a wrong version or login", function()
    open(OLD, {})
    local function failure(from, to)
      return support.failure(support.open, { url = server.url:gsub(from, to) }).message
    end
    assert.matches("is TDengine 2.6", failure("^tdengine2", "tdengine"))
    assert.matches("Authentication failure", failure("cold", "warm"))
  end)
end)
