local data = require "kdts.base.data"
local data_block = require "kdts.backends.kdts.data_block"
local json = require("kdts.core").json
local requests = require "spec.backends.kdts.requests"
local scratch = require "spec.support.scratch"
local support = require "spec.convert.support"

local function series(time, tag) return { time = time, primary_tags = { tag } } end

local BERTHS = "berth_id INT4, label TEXT, depth_m FLOAT8, extra INT4"
local CHILL = "at TIMESTAMPTZ, celsius FLOAT8, box INT4"
local SWELL = "_time TIMESTAMPTZ, height FLOAT8, buoy VARCHAR(8)"
-- What a request does not hold: the source's columns, and the roles in a time-series table.
local KNOWN = {
  build_rdbms_where_split = { BERTHS },
  build_rdbms_to_timeseries_constant_tag =
    { "at TIMESTAMPTZ, crane INT4, shift INT4, tons FLOAT8", series("at", "plant") },
  build_rdbms_postgresql = { "pallet_id INT4, kg FLOAT8" },
  build_rdbms_oracle = { "TUG_NO INT4, FUEL_COST FLOAT8" },
  build_rdbms_sqlserver = { "slot_no INT4" },
  build_rdbms_clickhouse = { "gate INT4, axles INT4" },
  build_kaiwudb = { "at TIMESTAMPTZ, metres FLOAT8, gauge INT4", series("at", "gauge") },
  build_tdengine3 = { CHILL, series("at", "box") },
  build_tdengine2 = { CHILL, series("at", "box") },
  build_influxdb1 = { SWELL, series("_time", "buoy") },
  build_influxdb2 = { SWELL, series("_time", "buoy") },
  build_opentsdb =
    { "ts TIMESTAMPTZ, speed FLOAT8, gust FLOAT8, mast VARCHAR(8)", series("ts", "mast") },
  build_mongodb = { nil, series("at", "truck") },
  build_ftp = { nil, series("at", "bridge") },
  build_hdfs_text = { nil, series("at", "bridge") },
  build_hdfs_orc_kerberos = { nil, series("at", "bridge") },
}

local function mapping_back(keys, columns, roles)
  local name, rules = next(keys.tables)
  local declared = {}
  for index, column in ipairs(rules.structure or {}) do
    declared[index] = column.name .. " " .. column.type
  end
  return requests.mapping(keys.source, name, columns or table.concat(declared, ","),
    data.overlay(rules, roles), { from = keys.from, to = keys.to, kdts = keys.kdts })
end

describe("importing a KDTS request", function()
  for _, exchange in ipairs(json.decode(scratch.read "spec/fixtures/kdts/exchanges.json")) do
    local known = KNOWN[exchange.name:match "^build_kaiwudb" or exchange.name]
    if exchange.name:find "^build_" and exchange.response.code == 0 then
      it("loses nothing of " .. exchange.name, function()
        local recipe = support.recipes(exchange.request)[1]
        assert.same({}, recipe.not_carried_over)
        assert.not_matches("not%-a%-real", recipe.text)
        assert.same(exchange.request.data, data_block.of(recipe.keys))
        if not known then return end
        local given = requests.opened(exchange.request.tables[1])
        local back = requests.opened(mapping_back(recipe.keys, known[1], known[2]))
        -- These are always sent, to turn off DataX's trimming and its limit on a value.
        given.source.csvReaderConfig = given.source.fieldDelimiter and requests.CSV
        assert.same(given, back)
      end)
    end
  end

  it("gives a simple query back as its columns, and any other as it is", function()
    local request = requests.published "build_rdbms_query_upsert_pre_post"
    local given = request.tables[1]
    local back = mapping_back(support.recipes(request)[1].keys, BERTHS)
    assert.same({ "berth_id,upper(label)", given.target }, { back.source.column, back.target })
    given.source.querySql = { "SELECT berth_id, max(label) FROM berths GROUP BY 1" }
    assert.same(given, mapping_back(support.recipes(request)[1].keys, BERTHS))
  end)
end)
