local columnar = require "spec.support.columnar"
local optional = require "spec.support.optional"

if optional.skips("Parquet and ORC", pending) then return end

local PAIRS = { pairs = { "json", '[{"key":1,"value":"a"}]', "[]" } }

describe("Parquet files", function()
  columnar.behaves("parquet", { "snappy", "gzip", "zstd", "lz4", "brotli" })

  it("have unsigned integers, wide decimals, times, UUIDs and dictionaries", function()
    columnar.assert_values("more.parquet", {
      i8 = { "int8", "-128", "127" },
      u32 = { "uint32", "0", "4294967295" },
      u64 = { "uint64", "0", "18446744073709551615" },
      f16 = { "float32", "1.5", "-Infinity" },
      huge = { "decimal(50,5)", ("1"):rep(45) .. ".00001", "-0.00001" },
      wall_ms = { "timestamp(3)", "1969-12-31 23:59:59.999", "1970-01-01 00:00:00" },
      utc_us = { "instant(6)", "9999-12-31 23:59:59.999999+00:00", "1970-01-01 00:00:00+00:00" },
      time_ms = { "time(3)", "23:59:59.999", "00:00:00" },
      time_ns = { "time(9)", "23:59:59.999999999", "00:00:00.000000001" },
      span = { "duration(6)", "-00:00:00.5", "25:00:00" },
      id = { "uuid", "00112233-4455-6677-8899-aabbccddeeff",
        "00000000-0000-0000-0000-000000000000" },
      document = { "json", '{"a": 1.10}', "[]" },
      category = { "text", "red", "green" },
      view = { "text", "longer than twelve bytes", "short" },
    })
  end)

  it("keep both the nanoseconds and the range of INT96", function()
    columnar.assert_values("int96.parquet", {
      near = { "instant(9)", "2023-11-14 22:13:20.123456789+00:00",
        "1969-12-31 23:59:59.999999999+00:00" },
      far = { "instant(9)", "9999-12-31 23:59:59.999999+00:00", "0001-01-01 00:00:00+00:00" },
      within = { "json", '["2023-11-14 22:13:20.123456789+00:00"]', "[]" },
    })
  end)

  it("give a map whose keys are not text as pairs", function()
    columnar.assert_values("pairs.parquet", PAIRS)
  end)

  it("from Spark 2 lose only the rows with Julian days", function()
    columnar.assert_values("spark2.parquet", { day = { "date", "invalid", "1582-10-15" } })
  end)

  it("are refused when a page fails its checksum", function()
    local path = columnar.damaged("counted-snappy.parquet", 85)
    assert.matches("CRC", columnar.failure("parquet", { path }))
  end)

  it("are refused when two columns have one name", function()
    assert.matches('two columns named "id"',
      columnar.failure("parquet", { columnar.fixture "twice.parquet" }))
  end)
end)

describe("ORC files", function()
  columnar.behaves("orc", { "snappy", "zlib", "zstd", "lz4" })

  it("give a map whose keys are not text as pairs", function()
    columnar.assert_values("pairs.orc", PAIRS)
  end)

  it("keep the wall clock of a Java writer in another zone, but not its Julian days", function()
    assert.same({ "timestamp(9)", "2024-01-31 08:00:00.123456789", "1988-07-01 12:00:00",
      "1960-01-01 00:00:00.5", "9999-12-31 23:59:59.999999999", "invalid" },
      columnar.read_fixture("shanghai.orc").at)
  end)

  it("give a union's branch with its value", function()
    assert.same({ choice = { "json", '{"tag":0,"value":7}', '{"tag":1,"value":"7"}' } },
      (columnar.read_fixture "union.orc"))
  end)
end)
