local data = require "kdts.base.data"
local ddl = require "kdts.backends.kdts.ddl"
local exchanges = require "spec.server.exchanges"
local json = require("kdts.core").json

local function columns_of(statement, with_types)
  local columns = {}
  for _, column in ipairs(ddl.read(statement).columns) do
    columns[column.name] = column.role .. (with_types and " " .. column.type or "")
  end
  return columns
end

describe("a preview", function()
  for _, name in ipairs {
    "preview_relational", "preview_timeseries", "preview_influxdb", "preview_hand_built_clickhouse",
    "preview_mongodb_invalid_types", "preview_sqlserver_doubled_name",
  } do
    it("has the database, tables and tags of " .. name, function()
      local exchange = exchanges.get(name)
      local script, expected = assert(exchanges.call("preview", exchange.request)),
        exchange.response.data
      assert.same(data.names(data.overlay(expected, { warnings = {} })), data.names(script))
      assert.equal(expected.dbName, script.dbName)
      assert.equal(expected.createDb, (script.createDb:gsub("IF NOT EXISTS ", "")))
      assert.same(data.names(expected.table), data.names(script.table))
      for table_name, statement in pairs(expected.table) do
        assert.same(columns_of(statement), columns_of(script.table[table_name]))
      end
    end)
  end

  for name, code in pairs {
    error_3002_untranslatable_type = "3002", error_3004_133_tags = "3004",
    error_3005_129_byte_tag_name = "3005", error_3006_nullable_primary_tag = "3006",
    error_3006_oracle_number_as_float = "3006",
    preview_demotes_and_converts_tags = "3006", preview_fifth_primary_tag_demoted = "3004",
  } do
    it(("answers %s with %s"):format(name, code), function()
      local _, err = exchanges.call("preview", exchanges.get(name).request)
      assert.equal(code, err.code, err.message)
    end)
  end

  it("leaves out a table with no tag and says so, unless that leaves none", function()
    local exchange = exchanges.get "preview_skips_untagged_table"
    local script = assert(exchanges.call("preview", exchange.request))
    assert.same(data.names(exchange.response.data.table), data.names(script.table))
    assert.matches('table "berths" is left out', script.warnings[1])
    local tables = exchange.request.sourceDb.tableMap
    exchange.request.sourceDb.tableMap = { berths = tables.berths }
    assert.equal("3006", select(2, exchanges.call("preview", exchange.request)).code)
  end)

  for tags, primary in pairs { [0] = 1, [5] = 4 } do
    it(("gives a measurement with %d tags a series key"):format(tags), function()
      local request = exchanges.get("preview_influxdb").request
      local columns = request.sourceDb.tableMap.swell.columns
      for index, column in ipairs(data.join(columns)) do
        if column.isTag then
          table.remove(columns, index)
          for number = 1, tags do
            table.insert(columns, data.overlay(column, { columnName = "t" .. number }))
          end
        end
      end
      local roles = columns_of(assert(exchanges.call("preview", request)).table.swell)
      assert.equal("primary_tag", roles.series_key)
      assert.equal(primary, select(2, json.encode(roles):gsub("primary_tag", "")))
    end)
  end

  it("knows ClickHouse's types in any case", function()
    for written, expected in pairs {
      DateTime = "TIMESTAMPTZ(3)", UINT8 = "INT2", UInt64 = "DECIMAL(20,0)", Int8 = "INT2",
      ["FixedString(4)"] = "BYTEA", ["Nullable(Float32)"] = "FLOAT4",
      ["LOWCARDINALITY(NULLABLE(STRING))"] = "TEXT", ["Array(Int32)"] = "TEXT",
      ["Decimal64(4)"] = "DECIMAL(18,4)", ["DateTime64(6, 'Asia/Shanghai')"] = "TIMESTAMPTZ(6)",
      ["Enum8('a' = 1)"] = "TEXT", Nonsense = false,
    } do
      assert.equal(expected or nil, (require "kdts.server.schema.column_type"("CLICKHOUSE",
        { sourceColumnType = written, columnType = written }, { engine = "relational" })), written)
    end
  end)

  it("promotes no tag", function()
    local script = exchanges.call("preview", exchanges.get("preview_promotes_not_null_tag").request)
    assert.equal("tag", columns_of(script.table.moves).lane)
  end)

  it("keeps nanoseconds, and the longest primary tag", function()
    local script = exchanges.call("preview", exchanges.get("preview_influxdb").request)
    assert.same({ ts = "value TIMESTAMPTZ(9)", height = "value FLOAT8",
      buoy = "primary_tag VARCHAR(128)" }, columns_of(script.table.swell, true))
  end)

  it("obeys columnType, columnName and isChecked, and tells what is left out", function()
    local request = exchanges.get("preview_relational").request
    local id, label, depth = table.unpack(request.sourceDb.tableMap.berths.columns)
    id.columnName, label.isChecked, depth.columnType = 'a"b', false, "FLOAT8"
    local script = assert(exchanges.call("preview", request))
    assert.same({ ['a"b'] = "value INT4", depth_m = "value FLOAT8" },
      columns_of(script.table.berths, true))
    assert.matches('PRIMARY KEY ("a""b")', script.table.berths, 1, true)
    assert.same({ 'table "berths" goes without index ix_label' }, script.warnings)
  end)
end)
