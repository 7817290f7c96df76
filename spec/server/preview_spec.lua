local data = require "kdts.base.data"
local ddl = require "kdts.backends.kdts.ddl"
local exchanges = require "spec.server.exchanges"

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
    error_3006_oracle_number_as_float = "3006", preview_skips_untagged_table = "3006",
    preview_demotes_and_converts_tags = "3006", preview_fifth_primary_tag_demoted = "3004",
  } do
    it(("answers %s with %s"):format(name, code), function()
      local _, err = exchanges.call("preview", exchanges.get(name).request)
      assert.equal(code, err.code, err.message)
    end)
  end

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
