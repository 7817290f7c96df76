local conformance = require "spec.support.reader_conformance"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local dropping = require "spec.support.dropping"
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
    spelt[n] = { time = row.epoch_ms, child = "of_" .. row.device }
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

    it(version .. " counts the rows that a faulty reader drops", function()
      open(version, { t = plain_table(9) })
      local caught = dropping.expect_caught("tdengine", server, databases.sqlite(),
        "--where", "v >= 3", "--to", "1970-01-01T00:00:00.008Z")
      assert.same({ 5, 4 }, { caught.counted, caught.read })
    end)

    it(version .. " notices a table's columns that end at the row limit", function()
      local source = open(version, { t = super_table {} }, { row_limit = 4 })
      local err = support.failure(support.selection, source, "t")
      assert.matches("has 6 columns, but the server described 4", err.message)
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
    local columns, row, expected = { TIME }, { time = -1, child = "c" }, {}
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

  it("2 divides the devices of one time between replies", function()
    local columns = { TIME, { "v", "INT", 4, "" }, { "k", "INT", 4, "TAG" } }
    local devices = { columns = columns, rows = {} }
    for n = 1, 10300 do devices.rows[n] = { time = 5, child = "d" .. n, v = tostring(n) } end
    local rows, seen = support.rows(open(OLD, { t = devices }, { row_limit = 10240 }), "t"), {}
    for _, row in ipairs(rows) do seen[row[3]] = true end
    assert.same({ 10300, 10300 }, { #rows, #data.names(seen) })
  end)

  it("2 finds the plain tables past the row limit", function()
    local one = plain_table(1)
    local source = open(OLD, { a = one, a1 = one, a2 = one, a_b = one, b = one }, { row_limit = 3 })
    assert.same({ "a", "a1", "a2", "a_b", "b" }, support.names(source))
  end)

  it("notices a list of tables that ends at the row limit", function()
    local source = open(NEW, { a = plain_table(1), b = plain_table(1) }, { row_limit = 1 })
    assert.matches("counts 2 tables", support.failure(support.names, source).message)
  end)

  it("3 keeps a column or tag named tbname apart from the child table's name", function()
    local rows = { { time = 0, child = "c", tbname = '"own"', k = "1" } }
    local source = open(NEW, {
      field = { columns = { TIME, { "tbname", "VARCHAR", 8, "" }, { "k", "INT", 4, "TAG" } },
        rows = rows },
      tag = { columns = { TIME, { "k", "INT", 4, "" }, { "tbname", "VARCHAR", 8, "TAG" } },
        rows = rows },
    })
    assert.same({ "own", "c", "1" }, { table.unpack(support.rows(source, "field")[1], 2) })
    assert.same({ "1", "c", "own" }, { table.unpack(support.rows(source, "tag")[1], 2) })
    assert.same({ "tbname_2", "tbname" }, support.selection(source, "tag").table.roles.tags)
  end)

  it("3 has every row of a virtual table read, and lists what is not carried", function()
    local virtual = {
      virtual = true,
      columns = { TIME, { "v", "INT", 4, "" }, { "w", "INT", 4, "" } },
      rows = { { time = 1, v = "1" }, { time = 2, w = "2" } },
    }
    local source = open(NEW, { t = virtual }, { keep = "60m,1440m,2160m", views = { { "hot" } } })
    assert.same({ "t" }, support.names(source))
    local selection = support.selection(source, "t", { fields = { { column = "v" } } })
    assert.same({ { "1" }, { false } }, (support.read(source, selection)))
    assert.matches("virtual table", selection.table.left_behind[1])
    assert.same({ "retention of 36h (--retention sets the target's)", "view hot" },
      source:left_behind())
  end)

  it("tells an error that may pass by its code, whatever the HTTP status", function()
    local source = open(NEW, { t = plain_table(1) })
    local selection = support.selection(source, "t")
    local counted = { json = { column_meta = { { "n1" } }, data = { { 1 } } }, times = 1 }
    for code, kind in pairs { [0x90C] = "connection", [0x2603] = "failed" } do
      for _, status in ipairs { 200, 500 } do
        local failure = { status = status, json = { code = code, desc = "no" } }
        for _, script in ipairs { { failure }, { counted, failure } } do
          server:script(script)
          assert.equal(kind, support.failure(support.read, source, selection).kind)
        end
      end
    end
  end)

  it("notices a NaN that was sent as null", function()
    local source = open(NEW, { t = plain_table(1, "NaN") })
    assert.matches("NaN", support.failure(support.rows, source, "t").hint)
  end)

  describe("2 without taosAdapter", function()
    local function holding(native, ...)
      local rows = {}
      for n, value in ipairs { ... } do rows[n] = { time = n, v = json.encode(value) } end
      return { t = { columns = { TIME, { "v", native, 8, "" } }, rows = rows } }
    end

    ---The values of `v`, with false for those that are rejected.
    local function arriving(tables)
      local source = open(OLD, tables, { no_adapter = true })
      local rows, kinds = support.rows(source, "t", { read = { allow_rounding = true } })
      for index, row in ipairs(rows) do rows[index] = kinds[index][2] ~= "invalid" and row[2] end
      return rows
    end

    it("gives floats only by choice", function()
      open("2.2.2.0", { t = plain_table(1, "0.123456789") }, { no_adapter = true })
      local refused = migration.expect(2, "tdengine", server, databases.sqlite())
      assert.matches("would round", refused.stderr)
      migration.expect(0, "tdengine", server, databases.sqlite(), "--allow-rounding")
    end)

    for _, native in ipairs { "FLOAT", "DOUBLE" } do
      it("rejects a " .. native .. " that loses more than decimals", function()
        assert.same({ "1.5", false, false }, arriving(holding(native, 1.5, 12345678901.5, -2e10)))
      end)
    end

    for _, native in ipairs { "BINARY", "NCHAR" } do
      it("keeps control characters in " .. native .. ", and rejects a cut string", function()
        assert.same({ 'é\n]\t\1"\\', "", false, false },
          arriving(holding(native, 'é\n]\t\1"\\', "", "a\0b", "\0")))
      end)
    end

    it("gives strings only by choice, if it cannot measure them", function()
      local source =
        open("2.2.2.0", holding("BINARY", "a"), { no_adapter = true, no_length = true })
      assert.matches("zero byte", support.failure(support.rows, source, "t").message)
      assert.equal("a", support.rows(source, "t", { read = { allow_rounding = true } })[1][2])
    end)

    it("has a JSON tag read from each child table's definition", function()
      local source = open(OLD, { t = {
        columns = { TIME, { "v", "INT", 4, "" }, { "info", "JSON", 4096, "TAG" } },
        rows = { { time = 1, child = "a", info = [[{"k":"it's"}]] }, { time = 1, child = "b" } },
      } }, { no_adapter = true })
      local rows = support.rows(source, "t")
      assert.same({ "a", [[{"k":"it's"}]], "b", false },
        { rows[1][3], rows[1][4], rows[2][3], rows[2][4] })
    end)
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
