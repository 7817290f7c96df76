local data = require "kdts.base.data"
local json = require("kdts.core").json
local requests = require "spec.backends.kdts.requests"

local WEEK = { from = "2026-02-01", to = "2026-02-08" }
local MYSQL, INFLUX = "mysql://mover@h/harbor", "influxdb://mover@h/buoys"
local LIFTS = "at TIMESTAMP, crane INT4, shift INT4, tons FLOAT8"
local SWELL = "_time TIMESTAMPTZ, height FLOAT8, buoy VARCHAR(64)"
local PINGS = "at TIMESTAMPTZ, odometer INT8, note VARCHAR(64), truck INT4"
local WEIGHINGS = "at TIMESTAMPTZ, kg FLOAT8, sealed BOOL, bridge INT8"
local WIND = "ts TIMESTAMPTZ, speed FLOAT8, gust FLOAT8, station VARCHAR(64)"
local CHILL = "at TIMESTAMPTZ, celsius FLOAT8, box INT4"
local DAY_FIRST = "%d/%m/%Y %H:%M:%S"

local function series(time, tag, more)
  return data.overlay({ time = time, primary_tags = { tag } }, more)
end

local function swell(more)
  return series("_time", "buoy", data.overlay({ columns = { _time = "ts" } }, more))
end

local function weighings(read) return series("at", "bridge", { read = read }) end

local function source_of(...) return requests.opened(requests.mapping(...)).source end

local function assert_refused(text, ...)
  assert.matches(text, requests.refusal(...), 1, true)
end

describe("a mapping", function()
  local cases = {
    rdbms_where_split = { MYSQL, "berths", "berth_id INT4, label TEXT, depth_m FLOAT8",
      { where = "depth_m > 6", read = { split_by = "berth_id" } } },
    rdbms_query_upsert_pre_post = { MYSQL, "berths", "berth_id INT4, label TEXT", {
      read = { sql = "SELECT berth_id, upper(label) FROM berths" },
      pre_sql = "DELETE FROM berths WHERE berth_id < 0",
      post_sql = "UPDATE berths SET depth_m = 0 WHERE depth_m IS NULL",
    }, { kdts = { write_mode = "upsert" } } },
    rdbms_to_timeseries_constant_tag = { MYSQL, "lifts", LIFTS,
      series("at", "crane", { name = "lifts_by_plant", add = { plant = 7 } }) },
    rdbms_postgresql = { "postgresql://h/depot", "pallets", "pallet_id INT4, kg FLOAT8", {} },
    rdbms_oracle = { "oracle://h/FLEET", "TUGS", "TUG_NO INT4, FUEL_COST FLOAT8", {} },
    rdbms_sqlserver = { "sqlserver://h/yard", "slots", "slot_no INT4", {} },
    rdbms_clickhouse = { "clickhouse://h/gates", "passes", "gate TEXT, axles INT4", {} },
    kaiwudb = { "kaiwudb://h/tides", "levels", "at TIMESTAMPTZ, metres FLOAT8, gauge INT4",
      series("at", "gauge", { read = { slice_seconds = 21600 } }), WEEK },
    tdengine3 = { "tdengine://h/reefers", "chill", CHILL, series("at", "box"), WEEK },
    tdengine2 = { "tdengine2://h/reefers", "chill", CHILL,
      series("at", "box", { where = "celsius > -30" }), WEEK },
    influxdb1 = { INFLUX, "swell", SWELL, swell(), WEEK },
    influxdb2 = { "influxdb2://org@h/buoys", "swell", SWELL,
      swell { read = { slice_seconds = 7200, timeout = 90, connect_timeout = 15 } }, WEEK },
    opentsdb = { "opentsdb://h", "wind", WIND, series("ts", "station"), WEEK },
    mongodb = { "mongodb://h/trucks", "pings", PINGS,
      series("at", "truck", { read = { query = { truck = { ["$in"] = { 12, 31 } } } } }) },
    ftp = { "sftp://h/outbox", "weighings", WEIGHINGS, weighings {
      path = "weigh-feb.csv", delimiter = ";", header = true, timeout = 45, time_format = DAY_FIRST,
    } },
    hdfs_text = { "hdfs://h/lake/weigh/2026", "weighings", WEIGHINGS,
      weighings { delimiter = "|", compression = "gzip", time_format = { at = DAY_FIRST } } },
    hdfs_orc_kerberos = { "hdfs://h/lake/weigh_orc", "weighings", WEIGHINGS, weighings {
      format = "orc",
      time_format = "dd/MM/yyyy HH:mm:ss",
      kerberos = { principal = "mover@PORT.EXAMPLE", keytab = "/srv/keys/mover.keytab" },
    } },
  }
  for _, name in ipairs(data.names(cases)) do
    it("has the published shape of " .. name, function()
      local expected = requests.opened(requests.published("build_" .. name).tables[1])
      if expected.source.fieldDelimiter then
        expected.source.csvReaderConfig = requests.CSV
      end
      assert.same(expected, requests.opened(requests.mapping(table.unpack(cases[name]))))
    end)
  end

  it("refuses a rule that its source cannot obey, by name", function()
    assert_refused("cannot obey where", INFLUX, "swell", SWELL, swell { where = "a" }, WEEK)
    assert_refused("cannot obey add", INFLUX, "swell", SWELL, swell { add = { a = 1 } }, WEEK)
    assert_refused("cannot obey read.header", MYSQL, "lifts", LIFTS, { read = { header = false } })
    assert_refused("cannot obey --from", "ftp://h/a", "w", WEIGHINGS, weighings(), WEEK)
    assert_refused("cannot obey where", "opentsdb://h", "wind", WIND,
      series("ts", "station", { where = "a" }), WEEK)
  end)

  it("upserts only into relational tables", function()
    assert_refused("upserts only", MYSQL, "lifts", LIFTS, series("at", "crane"),
      { kdts = { write_mode = "upsert" } })
  end)

  it("refuses a target name that could be read as SQL or as two names", function()
    assert_refused('columns = { ["a,b"] = { name = "c_a_b_', MYSQL, "t", '"a,b" INT4', {})
    assert_refused('{ table = "t; x", name = "t_t_x_', MYSQL, "t; x", "a INT4", {})
  end)
end)

describe("an SQL source", function()
  it("quotes the names that would fold or be keywords", function()
    for url, expected in pairs {
      [MYSQL] = "`user`,Kg,ID,`net kg`",
      ["postgresql://h/d"] = '"user","Kg","ID","net kg"',
      ["oracle://h/D"] = '"user","Kg",ID,"net kg"',
      ["sqlserver://h/d"] = "[user],Kg,ID,[net kg]",
    } do
      local columns = 'user TEXT, Kg INT4, ID INT4, "net kg" INT4'
      local mapping = requests.mapping(url, "t", columns, { columns = { ["net kg"] = "net" } })
      assert.same({ expected, "user,Kg,ID,net" }, { mapping.source.column, mapping.target.column })
    end
    assert.equal('sales."Order"',
      source_of("postgresql://h/d", "Order", "a INT4", { read = { schema = "sales" } }).table)
    assert_refused("cannot safely read", MYSQL, "t", "a`b INT4", { columns = { ["a`b"] = "a" } })
  end)

  it("keeps constants as text, or refuses them", function()
    local add = { add = { b = true, f = 0.1, s = "it's" } }
    assert.equal("a,true as b,0.1 as f,'it''s' as s", source_of(MYSQL, "t", "a INT4", add).column)
    assert.equal("a,1 as b,0.1 as f,N'it''s' as s",
      source_of("sqlserver://h/d", "t", "a INT4", add).column)
    assert_refused("might change the constant", MYSQL, "t", "a INT4", { add = { s = "\\" } })
    assert_refused("might change the constant", "oracle://h/D", "T", "A INT4", { add = { S = "" } })
  end)

  it("sends a whole query, and nothing beside it, when an item has a comma", function()
    local rules =
      { where = "a > 1", columns = { r = { sql = "round(a, 2)" } }, add = { s = "x,y" } }
    assert.same({
      sourceType = "RDBMS",
      table = "t",
      querySql = { "SELECT a, (round(a, 2)\n) as r, 'x,y' as s FROM t WHERE a > 1" },
    }, source_of(MYSQL, "t", "a INT4", rules))
    assert_refused("cannot split a query", MYSQL, "t", "a INT4",
      data.overlay(rules, { read = { split_by = "a" } }))
    assert_refused("at its comma", "tdengine://h/d", "chill", CHILL,
      series("at", "box", { add = { s = "x,y" } }))
  end)

  it("never pairs a query with where or a split key", function()
    local sql = "SELECT 1"
    assert_refused("whole query", MYSQL, "t", "a INT4", { where = "a", read = { sql = sql } })
    assert_refused("cannot split", MYSQL, "t", "a INT4", { read = { sql = sql, split_by = "a" } })
    assert_refused("integer or text", MYSQL, "lifts", LIFTS, { read = { split_by = "tons" } })
  end)

  it("keeps a user's SQL from reaching past its end", function()
    assert.equal("(a -- odd\n)", source_of(MYSQL, "t", "a INT4", { where = "a -- odd" }).where)
    assert_refused("closes nothing", MYSQL, "t", "a INT4", { where = "a) OR (1" })
  end)

  it("turns a range into a half-open condition that no session zone moves", function()
    local range = data.overlay(WEEK, { source_timezone = "+08:00" })
    assert.equal("(a OR b\n) AND at >= '2026-02-01 00:00:00' AND at < '2026-02-08 00:00:00'",
      source_of(MYSQL, "lifts", LIFTS, { time = "at", where = "a OR b" }, range).where)
    assert.equal("at >= '2026-01-31 16:00:00+00:00'::TIMESTAMPTZ"
      .. " AND at < '2026-02-07 16:00:00+00:00'::TIMESTAMPTZ",
      source_of("postgresql://h/d", "chill", CHILL, { time = "at" }, range).where)
  end)
end)

describe("a time range", function()
  it("is required to read InfluxDB, OpenTSDB or a KaiwuDB time series", function()
    local needed = "Give both --from and --to"
    assert_refused(needed, INFLUX, "swell", SWELL, swell(), { from = WEEK.from })
    assert_refused(needed, "opentsdb://h", "wind", WIND, series("ts", "station"))
    assert_refused(needed, "kaiwudb://h/d?engine=timeseries", "chill", CHILL, {})
    assert.same({ sourceType = "KAIWUDB", table = "chill", column = "at,celsius,box" },
      source_of("kaiwudb://h/d?engine=relational", "chill", CHILL, series("at", "box")))
    assert.is_nil(source_of(INFLUX, "swell", SWELL, swell(), { mode = "schema" }).endDateTime)
  end)

  it("is never rounded", function()
    assert_refused("whole seconds", INFLUX, "swell", SWELL, swell(),
      { from = "2026-02-01 00:00:00.5", to = WEEK.to })
    assert_refused("whole hours", "opentsdb://h", "wind", WIND, series("ts", "station"),
      { from = WEEK.from, to = "2026-02-01 10:30:00" })
  end)
end)

describe("a MongoDB filter", function()
  local function filter(query, more)
    local rules = series("at", "truck", { read = { query = query } })
    return requests.mapping("mongodb://h/d", "pings", PINGS, rules, more).source.query
  end

  it("keeps large integers, null and empty lists", function()
    assert.equal('{"a":9007199254740993,"b":null,"c":{"$in":[]}}',
      filter { a = 9007199254740993, b = json.null, c = { ["$in"] = {} } })
  end)

  it("gains the range", function()
    assert.equal('{"$and":[{"a":1},{"at":{"$gte":{"$date":1001},"$lt":{"$date":86400000}}}]}',
      filter({ a = 1 }, { from = "1970-01-01 00:00:01.0005", to = "1970-01-02" }))
  end)

  it("is a table of plain data", function()
    for _, query in ipairs { '{"a":1}', { a = print }, { 1 } } do
      assert_refused("read.query must be a table of plain", "mongodb://h/d", "pings", PINGS,
        series("at", "truck", { read = { query = query } }))
    end
  end)
end)

describe("files", function()
  it("always say whether there is a header, which HDFS cannot skip", function()
    assert.is_false(source_of("ftp://h/a.csv", "w", WEIGHINGS, weighings()).skipHeader)
    assert_refused("skip a header", "hdfs://h/a", "w", WEIGHINGS, weighings { header = true })
  end)

  it("keep each column's position when another is left out", function()
    local rules = series("at", "bridge", { columns = { kg = false } })
    assert.same({ { index = 0, type = "date" }, { index = 2, type = "boolean" },
      { index = 3, type = "long" } }, source_of("ftp://h/a.csv", "w", WEIGHINGS, rules).column)
  end)

  it("gain constants as fields without a position", function()
    local rules = series("at", "site", { add = { site = "a,b" } })
    assert.same({ value = "a,b", type = "string" },
      source_of("ftp://h/a.csv", "w", WEIGHINGS, rules).column[5])
    assert_refused("would be NULL", "ftp://h/a.csv", "w", WEIGHINGS,
      data.overlay(rules, { read = { null = "a,b" } }))
  end)

  it("take the other settings of FTP", function()
    local source = source_of("ftp://h", "w", WEIGHINGS, weighings {
      path = { "/a.gz", '/b "c".GZ' }, null = "", passive = false, max_depth = 2, quote = "'",
      time_format = "at %Y-%m-%dT%H:%M:%S.%L%z",
    })
    assert.same({ "/a.gz", '/b "c".GZ' }, source.path)
    assert.same({ "gzip", "", "PORT", 2, "'" }, { source.compress, source.nullFormat,
      source.connectPattern, source.maxTraversalLevel, source.csvReaderConfig.textQualifier })
    assert.equal("'at' yyyy-MM-dd'T'HH:mm:ss.SSSXX", source.column[1].format)
  end)

  it("are refused where KDTS would misread them", function()
    assert_refused("absolute path", "ftp://h", "w", WEIGHINGS, weighings { path = "a.csv" })
    assert_refused("differ", "ftp://h/in", "w", WEIGHINGS, weighings { path = { "a", "b.gz" } })
    assert_refused("only delimited text", "ftp://h/a.parquet", "w", WEIGHINGS, weighings())
    assert_refused("only for text", "hdfs://h/a.orc", "w", WEIGHINGS, weighings { delimiter = ";" })
    assert_refused('names "ta"', "ftp://h/a", "w", WEIGHINGS,
      weighings { time_format = { ta = "%Y" } })
    assert_refused("cannot read %f", "ftp://h/a", "w", WEIGHINGS, weighings { time_format = "%f" })
  end)
end)
