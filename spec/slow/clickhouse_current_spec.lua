-- What only a current ClickHouse has. clickhouse_spec.lua covers the real HTTP interface.
local clickhouse = require "spec.support.servers.clickhouse"
local conformance = require "spec.support.reader_conformance"
local http_server = require "spec.support.http_server"
local optional = require "spec.support.optional"
local reading = require "spec.connectors.sources.reading"
local support = require "spec.connectors.sources.support"
local syntax = require "kdts.connectors.clickhouse.syntax"

if optional.skips("The current ClickHouse", pending) then return end

-- Each changes what the server's own SELECT gives of the table `hostile`.
local HOSTILE = {
  "limit = 2", "apply_deleted_mask = 0", "do_not_merge_across_partitions_select_final = 1",
  "additional_table_filters = {'hostile': 'k > 5'}", "date_time_output_format = 'unix_timestamp'",
  "output_format_float_precision = 2", "parallel_replicas_count = 2",
}
local profiles = {
  reader = "readonly = 1",
  leaf = "max_rows_to_read_leaf = 3000, read_overflow_mode_leaf = 'break', max_block_size = 100",
  skipping = "offset = 1",
}
for index, setting in ipairs(HOSTILE) do
  profiles["free" .. index], profiles["frozen" .. index] = setting, setting .. ", readonly = 1"
end
local server = clickhouse.start_current(profiles)

local function url(user)
  return server:url(user) .. "?tls=off"
end

conformance("The current ClickHouse", {
  chunks = true,
  cut = false,
  make = function(rows)
    local values = {}
    for n, row in ipairs(rows) do
      values[n] = ("('%s', '%s', %d, %d, %.17g, %s)"):format(row.at, row.device, n, row.big, row.x,
        row.note and syntax.quote_text(row.note) or "NULL")
    end
    server:run("CREATE TABLE r (at DateTime64(3, 'UTC'), device LowCardinality(String), n Int32,"
      .. " big Int64, x Float64, note Nullable(String)) ENGINE = MergeTree ORDER BY (device, at)",
      "INSERT INTO r VALUES " .. table.concat(values, ","))
    return url(), "tables = { r = {} }"
  end,
})

describe("The current ClickHouse", function()
  lazy_setup(function()
    server:run("CREATE TABLE ticks (n Int32, at DateTime64(9)) ENGINE = MergeTree ORDER BY at"
      .. " SETTINGS index_granularity = 100", "INSERT INTO ticks SELECT number,"
      .. " fromUnixTimestamp64Nano(toInt64(number) * 1001 - 5005000) FROM numbers(10000)")
  end)

  it("reads its types exactly", function()
    local zoned = "Variant(Array(DateTime('Asia/Tokyo')), DateTime('Asia/Shanghai'), String)"
    local huge = "115792089237316195423570985008687907853269984665640564039457584007913129639935"
    local cases = {
      { "Bool", "true", "true" },
      { "Date32", "'1900-01-01'", "1900-01-01" },
      { "DateTime64(9, 'Asia/Tokyo')", "'1970-01-01 08:59:59.999999999'",
        "1969-12-31 23:59:59.999999999+00:00" },
      { "Int128", "'-170141183460469231731687303715884105728'",
        "-170141183460469231731687303715884105728" },
      { "UInt256", "'" .. huge .. "'", huge },
      { "Decimal(76, 76)", "'-0." .. ("0"):rep(75) .. "1'", "-0." .. ("0"):rep(75) .. "1" },
      { "LowCardinality(Nullable(String))", "NULL", false },
      { "Map(String, DateTime64(3, 'Asia/Tokyo'))", "map('a', '1970-01-01 09:00:01')",
        "{'a':'1970-01-01 00:00:01.000'}" },
      { "IPv4", "'1.2.3.4'", "1.2.3.4" },
      { "Nullable(Enum8('a' = 1))", "NULL", false },
      { "Nullable(Enum8('a' = 1, 'b = 2)' = 3))", "'a'", "a" },
      { zoned, "toDateTime(1, 'Asia/Shanghai')", "1970-01-01 00:00:01" },
      { zoned, "[toDateTime(1, 'Asia/Tokyo')]", "['1970-01-01 00:00:01']" },
      { zoned, "'text'", "text" },
      { zoned, "NULL", false },
      { "Array(" .. zoned .. ")", "['text']", "['text']" },
      { "Geometry", "NULL", false },
      { "Geometry", "(1, 2)::Point", "(1,2)" },
      { "Dynamic", "NULL", false },
      { "JSON", [['{"a":1.5}']], '{"a":1.5}' },
    }
    local columns, values, expected = {}, {}, {}
    for index, case in ipairs(cases) do
      columns[index] = ("c%d %s"):format(index, case[1])
      values[index], expected[index] = case[2], case[3]
    end
    server:run(("CREATE TABLE kinds (%s) ENGINE = Memory"):format(table.concat(columns, ",")),
      "INSERT INTO kinds SELECT " .. table.concat(values, ","))
    local source, selection = reading.select(url(), "kinds")
    assert.same({ expected }, (support.read(source, selection)))
    for index, column in ipairs(selection.table.columns) do
      assert.is_true(column.nullable or expected[index] ~= false, column.native)
    end
  end)

  it("undoes a setting that would change a read, or refuses the user who cannot", function()
    server:run("CREATE TABLE hostile (k UInt8, p UInt8, t Array(DateTime), x Array(Float64))"
      .. " ENGINE = ReplacingMergeTree(p) PARTITION BY p ORDER BY k SAMPLE BY k",
      "INSERT INTO hostile SELECT number % 10 * 25, intDiv(number, 10), [1], [1 / 3]"
      .. " FROM numbers(20)", "DELETE FROM hostile WHERE k = 25")
    local right = reading.rows(url(), "hostile")
    assert.equal(9, #right)
    assert.same({ "0", "1", "['1970-01-01 00:00:01']", "[0.3333333333333333]" }, right[1])
    for index, setting in ipairs(HOSTILE) do
      local source, selection = reading.select(url("free" .. index), "hostile")
      assert.same(right, support.read(source, selection), setting)
      assert.equal(9, source:count(selection), setting)
      assert.matches(setting:match "%S+",
        support.failure(reading.rows, url("frozen" .. index), "hostile").message)
    end
    assert.equal("158", support.failure(reading.rows, url "leaf", "ticks").code)
    assert.equal("usage", support.failure(reading.rows, url "skipping", "ticks").kind)
  end)

  it("reads merged rows through a view or table that only passes them on", function()
    server:run("CREATE TABLE feed (k Int8, v Int8) ENGINE = MergeTree ORDER BY k",
      "CREATE TABLE latest AS feed ENGINE = ReplacingMergeTree(v) PARTITION BY v ORDER BY k",
      "CREATE MATERIALIZED VIEW into_latest TO latest AS SELECT * FROM feed",
      "CREATE MATERIALIZED VIEW every ENGINE = MergeTree ORDER BY k AS SELECT * FROM feed",
      "CREATE TABLE joined AS feed ENGINE = Merge(default, '^latest$')",
      "INSERT INTO feed VALUES (1, 1), (1, 2)")
    for name, rows in pairs { into_latest = 1, joined = 1, every = 2 } do
      local source, selection = reading.select(url(), name)
      assert.same({ rows, rows }, { #support.read(source, selection), source:count(selection) })
    end
    assert.same({}, (reading.rows(url(), "into_latest", nil, { where = "v = 1" })))
  end)

  it("reads a chunk of a DateTime64 key by the index", function()
    local source, selection = reading.select(url(), "ticks")
    local chunks, rows = source:chunks(selection, 1000), 0
    assert.is_true(#chunks >= 9)
    for _, chunk in ipairs(chunks) do
      local estimate = source.session:ask("EXPLAIN ESTIMATE SELECT n FROM ticks WHERE "
        .. chunk.condition)
      assert.is_true(tonumber(estimate:match "(%d+)\t%d+\n$") < 2000, estimate)
      rows = rows + #support.read(source, selection, chunk)
    end
    assert.equal(10000, rows)
  end)

  it("reads and counts a range of any years, to the nanosecond", function()
    for _, case in ipairs {
      { 10000, "0001-01-01 00:00:00", "9999-12-31 00:00:00" },
      { 0, "9999-12-31 00:00:00" },
      { 0, nil, "0001-01-01 00:00:00" },
      { 2, "1969-12-31 23:59:59.999998999", "1970-01-01 00:00:00.000001001" },
      { 2, "1969-12-31 23:59:59.999999", "1970-01-01 00:00:00.000001002" },
    } do
      local source, selection =
        reading.select(url(), "ticks", nil, reading.range("at", case[2], case[3]))
      assert.equal(case[1], #support.read(source, selection))
      assert.equal(case[1], source:count(selection))
    end
  end)

  it("says which row policies hold for the user, from a copy of their table", function()
    server:run("CREATE TABLE policies (short_name String, name String, database String,"
      .. " table String, apply_to_all UInt8, apply_to_list Array(String),"
      .. " apply_to_except Array(String)) ENGINE = Memory", "INSERT INTO policies VALUES"
      .. " ('own', 'own ON default.ticks', 'default', 'ticks', 1, [], []),"
      .. " ('others', '', 'default', 'ticks', 0, ['guest'], []),"
      .. " ('elsewhere', '', 'default', 'feed', 1, [], [])")
    local source, selection = reading.select(url(), "ticks")
    assert.same({}, selection.table.hidden)
    local texts = source.session.texts
    function source.session.texts(session, expressions, rest)
      return texts(session, expressions, (rest:gsub("system.row_policies", "policies")))
    end
    local hidden = source:inspect({ "ticks" }, { rules_for = function() return {} end })[1].hidden
    assert.same({ 1, "the policy own may hide rows" }, { #hidden, hidden[1].reason })
  end)

  it("says what a partial grant hides, from a scripted refusal", function()
    local source = reading.select(url(), "ticks")
    assert.is_nil(source:hidden_tables())
    local mock = http_server.start()
    finally(function() mock:stop() end)
    mock:script { { body = "0\n" } }
    source.session.request.url = mock.url
    assert.equal("GRANT SELECT ON `default`.* TO `reader`", source:hidden_tables().sql[1])
  end)
end)
