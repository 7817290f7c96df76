local clickhouse = require "spec.support.servers.clickhouse"
local conformance = require "spec.support.reader_conformance"
local core = require "kdts.core"
local databases = require "spec.support.databases"
local dropping = require "spec.support.dropping"
local migration = require "spec.support.migration"
local reading = require "spec.connectors.sources.reading"
local support = require "spec.connectors.sources.support"
local syntax = require "kdts.connectors.clickhouse.syntax"
local types = require "kdts.connectors.clickhouse.types"

local server = clickhouse.start()
server:run("CREATE TABLE counted (n UInt64) ENGINE = MergeTree ORDER BY n"
  .. " SETTINGS index_granularity = 50", "INSERT INTO counted SELECT number FROM numbers(1000)")

conformance("ClickHouse", {
  chunks = true,
  make = function(rows)
    local values = {}
    for n, row in ipairs(rows) do
      values[n] = ("(%s, '%s', %d, %d, %.17g, %s)"):format(syntax.quote_text(row.at), row.device, n,
        row.big, row.x, row.note and syntax.quote_text(row.note) or "NULL")
    end
    -- This server has no type for fractions of a second.
    server:run("CREATE TABLE r (at String, device String, n Int32, big Int64, x Float64,"
      .. " note Nullable(String)) ENGINE = MergeTree ORDER BY (device, n)",
      "INSERT INTO r VALUES " .. table.concat(values, ","))
    return server:url() .. "?tls=off", "tables = { r = {} }"
  end,
})

describe("ClickHouse", function()
  it("reads every type exactly", function()
    local cases = {
      { "Int8", "-128", "-128" },
      { "UInt32", "4294967295", "4294967295" },
      { "UInt64", "18446744073709551615", "18446744073709551615" },
      { "Float32", "0.1", "0.10000000149011612" },
      { "Float64", "nan", "NaN" },
      { "Float64", "-inf", "-Infinity" },
      { "Decimal(9, 3)", "-0.05", "-0.050" },
      { "Decimal(38, 2)", "-" .. ("9"):rep(35) .. ".25", "-" .. ("9"):rep(35) .. ".25" },
      { "String", [['\xff\0Code: 1. Exception']], "\xff\0Code: 1. Exception" },
      { "FixedString(3)", "'a'", "\\x610000" },
      { "Enum8('DateTime' = 1, 'it\\'s' = 2)", "'it\\'s'", "it's" },
      { "UUID", "'00010203-0405-0607-0809-0a0b0c0d0e0f'", "00010203-0405-0607-0809-0a0b0c0d0e0f" },
      { "Date", "'2100-02-28'", "2100-02-28" },
      { "DateTime", "'2024-01-01 08:00:00'", "2024-01-01 00:00:00+00:00" },
      { "DateTime('Europe/Berlin')", "1698543000", "2023-10-29 01:30:00+00:00" },
      { "Array(DateTime('Europe/Berlin'))", "[1698543000]", "['2023-10-29 01:30:00']" },
      { "Array(Nullable(Float64))", "[0.1, NULL]", "[0.1,NULL]" },
      { "Tuple(UInt64, String)", "(18446744073709551615, 'a\\'')",
        "(18446744073709551615,'a\\'')" },
      { "Nullable(Int16)", "NULL", false },
      { "Nullable(UUID)", "NULL", false },
      { "Nullable(String)", "''", "" },
    }
    local columns, values, expected = {}, {}, {}
    for index, case in ipairs(cases) do
      columns[index] = ("c%d %s"):format(index, case[1])
      values[index], expected[index] = case[2], case[3]
    end
    server:run(("CREATE TABLE kinds (%s) ENGINE = Memory"):format(table.concat(columns, ",")),
      ("INSERT INTO kinds VALUES (%s)"):format(table.concat(values, ",")))
    assert.same({ expected }, (reading.rows(server:url(), "kinds")))
    local low = { fields = { { sql = "toLowCardinality(c21)" }, { sql = "toLowCardinality(c1)" } } }
    assert.same({ { "", "-128" } }, (reading.rows(server:url(), "kinds", nil, low)))
  end)

  it("copies computed columns and odd names by the stock recipe", function()
    server:run("CREATE TABLE `a b` (`x\\`y` Int32, m Int64 MATERIALIZED `x\\`y` * 2,"
      .. " al Int64 ALIAS m + 1) ENGINE = MergeTree ORDER BY tuple()",
      "INSERT INTO `a b` VALUES (3)")
    local target = databases.sqlite()
    migration.expect(0, "clickhouse", { url = server:url() }, target, "--table", "a b")
    assert.same({ { "3", "6", "7" } }, target:rows 'SELECT * FROM "a b"')
  end)

  it("copies nested, aggregate and binary columns into a time series", function()
    server:run("CREATE TABLE mixed (at DateTime, tag UInt64, g Nested(a Int8), raw String,"
      .. " state AggregateFunction(sum, UInt8)) ENGINE = MergeTree ORDER BY at",
      "INSERT INTO mixed SELECT 1704067200, 18446744073709551615, [1], unhex('ff'),"
      .. " sumState(toUInt8(200))")
    local target = databases.postgresql()
    local recipe = migration.recipe [[engine = "timeseries", tables = { mixed = {
      time = "at", primary_tags = { "tag" },
      columns = { raw = { type = "VARBYTES(8)" }, ["g.a"] = "list" } } }]]
    migration.expect(0, recipe, { url = server:url() }, target)
    assert.same({ { "18446744073709551615", "[1]", "\\xff", "\\xc800000000000000" } },
      target:rows "SELECT tag, list, raw, state FROM mixed")
  end)

  it("takes an exception after many rows for an error", function()
    server:run("CREATE VIEW failing AS SELECT number + throwIf(number = 600000) AS n"
      .. " FROM numbers(700000)")
    local source, batch, rows = reading.select(server:url "default", "counted"), core.batch(1), 0
    local cursor = source.session:read(("SELECT n, %s FROM failing"):format(source.session.ROW_END),
      { types.of("UInt64").wire })
    local err = support.failure(function()
      while cursor:read(batch) do rows = rows + #batch end
    end)
    assert.same({ "failed", "395" }, { err.kind, err.code })
    assert.is_true(rows > 0)
  end)

  it("is never cut short by a user's limits", function()
    assert.equal(1000, #reading.rows(server:url "cut", "counted"))
    assert.matches("result_overflow_mode = break",
      support.failure(reading.rows, server:url "cut_frozen", "counted").message)
    assert.equal("158", support.failure(reading.rows, server:url "rationed", "counted").code)
  end)

  it("reads rows merged, unless it is told not to", function()
    server:run("CREATE TABLE versions (k Int32, v Int32) ENGINE = ReplacingMergeTree(v) ORDER BY k",
      "SYSTEM STOP MERGES", "INSERT INTO versions VALUES (1, 2)",
      "INSERT INTO versions VALUES (1, 1)")
    local source, selection =
      reading.select(server:url(), "versions", { read = { final = false } })
    assert.matches("as stored", selection.table.notes[1])
    assert.same({ { "1", "1" }, { "1", "2" } }, (support.read(source, selection)))
    assert.same({ "2" }, (reading.in_chunks(1, server:url(), "versions",
      {}, { fields = { { column = "v" } } })))
  end)

  it("catches a reader that drops rows", function()
    local result = dropping.expect_caught("clickhouse", { url = server:url() }, databases.sqlite(),
      "--table", "counted", "--engine", "relational")
    assert.same({ 1000, 999 }, { result.counted, result.read })
  end)

  it("reads a NULL Enum", function()
    server:run("CREATE TABLE valves (id UInt32, state Nullable(Enum8('open' = 1, 'shut' = 2)))"
      .. " ENGINE = MergeTree ORDER BY id", "INSERT INTO valves VALUES (1, 'open'), (2, NULL)")
    assert.same({ { "1", "open" }, { "2", false } }, (reading.rows(server:url(), "valves")))
  end)

  it("brings no replaced row back through a proxy or a filter on partitions", function()
    server:run("CREATE TABLE moved (k Int8, p Int8) ENGINE = ReplacingMergeTree(p)"
      .. " PARTITION BY p ORDER BY k", "INSERT INTO moved VALUES (1, 1), (1, 2), (2, 1)",
      "CREATE TABLE spread AS moved ENGINE = Distributed(itself, default, moved)",
      "CREATE TABLE spread_plain AS counted ENGINE = Distributed(itself, default, counted)")
    for _, name in ipairs { "moved", "spread" } do
      assert.same({ { "1", "2" }, { "2", "1" } }, (reading.rows(server:url(), name)))
      assert.same({ { "2", "1" } }, (reading.rows(server:url(), name, nil, { where = "p = 1" })))
      local source, selection = reading.select(server:url(), name, nil, { where = "p = 1" })
      assert.equal(1, source:count(selection))
    end
    assert.equal(1000, #reading.rows(server:url(), "spread_plain"))
  end)

  it("cuts by any key, with each row in one chunk", function()
    for index, key in ipairs {
      "ORDER BY (s, toDate(at), u)", "ORDER BY u", "ORDER BY (at, f)",
      "PARTITION BY (toYYYYMM(at), n % 2) ORDER BY f",
    } do
      local name = "keyed" .. index
      server:run(("CREATE TABLE %s (n Int32, s String, at DateTime, u UInt64, f Float64)"
        .. " ENGINE = MergeTree %s"):format(name, key), "INSERT INTO " .. name
        .. " SELECT number, substring(unhex('00ff275c'), 1, number % 5),"
        .. " 1700000000 + number * 90000, intHash64(number), 0 / (number % 2) FROM numbers(200)")
      local numbers, chunks = reading.in_chunks(40, server:url(), name)
      table.sort(numbers, function(a, b) return tonumber(a) < tonumber(b) end)
      assert.equal(200, #numbers)
      for n = 1, 200 do assert.equal(tostring(n - 1), numbers[n]) end
      assert.is_true(chunks >= 4, key)
    end
  end)

  it("chooses rows by time, also with bounds that its types cannot hold", function()
    server:run("CREATE TABLE timed (n Int8, at DateTime, day Date) ENGINE = MergeTree ORDER BY at",
      "INSERT INTO timed VALUES (1, 1704067200, '2024-01-01'), (2, 1704067201, '2024-01-02')")
    local function chosen(...)
      return (reading.in_chunks(1, server:url(), "timed", nil, reading.range(...)))
    end
    assert.same({ "1", "2" }, chosen("at", "1900-01-01 00:00:00", "2300-01-01 00:00:00"))
    assert.same({ "1" }, chosen("at", "2024-01-01 00:00:00", "2024-01-01 00:00:01"))
    assert.same({ "2" }, chosen("at", "2024-01-01 00:00:00.5"))
    assert.same({ "2" }, chosen("day", "2024-01-01 00:00:01"))
    assert.equal("usage", support.failure(chosen, "n", "2024-01-01 00:00:00").kind)
  end)

  it("obeys `where`, and calls wrong SQL a mistake of the recipe", function()
    assert.same({ { "7" } }, (reading.rows(server:url(), "counted", nil, { where = "n = 7 -- x" })))
    assert.equal("usage",
      support.failure(reading.select, server:url(), "counted", nil, { where = "m = 7" }).kind)
  end)

  it("explains a failed login and a port without TLS", function()
    local err = support.failure(reading.rows, server:url():gsub("ch@", "wrong@"), "counted")
    assert.matches("password", err.hint)
    assert.not_matches("w0rd", err.message)
    assert.matches("tls=off",
      support.failure(reading.rows, server:url() .. "?tls=require", "counted").hint)
  end)
end)
