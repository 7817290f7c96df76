local columnar = require "spec.support.columnar"
local scratch = require "spec.support.scratch"

local fixture = columnar.fixture

describe("Avro files", function()
  columnar.behaves("avro", { "deflate", "snappy", "zstandard" })

  it("have logical types, enums, unions and recursive records", function()
    local id = { "uuid", "00112233-4455-6677-8899-aabbccddeeff",
      "00000000-0000-0000-0000-000000000000" }
    columnar.assert_values("more.avro", {
      colour = { "text", "green", "red" },
      again = { "text", "red", "green" },
      id = id,
      packed_id = id,
      time_ms = { "time(3)", "23:59:59.999", "00:00:00" },
      time_us = { "time(6)", "23:59:59.999999", "00:00:00.000001" },
      wall_ms = { "timestamp(3)", "1969-12-31 23:59:59.999", "1970-01-01 00:00:00" },
      utc_us = { "instant(6)", "9999-12-31 23:59:59.999999+00:00", "1970-01-01 00:00:00+00:00" },
      span = { "json", '{"months":1,"days":2,"milliseconds":4294967295}',
        '{"months":0,"days":0,"milliseconds":0}' },
      unknown = { "int64", "1", "2" },
      choice = { "json", '{"long":7}', '{"string":"7"}' },
      chain = { "json", '{"next":{"next":null}}', '{"next":null}' },
    })
  end)

  it("may have names in any alphabet", function()
    columnar.assert_values("chinese.avro", {
      ["颜色"] = { "text", "red", "green" },
      ["其他"] = { "json", '{"内":{"色":"green"}}', '{"long":1}' },
    })
  end)

  it("lose only the row of a value that is nested too deeply", function()
    assert.same({ chain = { "json", "invalid", '{"next":null}' } },
      (columnar.read_fixture "deep.avro"))
  end)

  it("are refused with the name of a codec that is not read", function()
    assert.matches("its codec is bzip2", columnar.failure("avro", { fixture "bzip2.avro" }))
  end)

  it("are refused when a block is damaged", function()
    local path = columnar.damaged("counted-snappy.avro", 5000)
    assert.matches("a block is corrupt", columnar.failure("avro", { path }))
  end)

  it("are refused when a block has more or fewer records than it states", function()
    local header = scratch.read(fixture "empty.avro")
    local function with_count(zigzag)
      return { scratch.file("a.avro", header .. zigzag .. "\12\2\2a\4\2b" .. header:sub(-16)) }
    end
    assert.same({ "text", "a", "b" }, columnar.read("avro", with_count "\4").name)
    assert.matches("holds more than", columnar.failure("avro", with_count "\2"))
    assert.matches("a record is corrupt", columnar.failure("avro", with_count "\6"))
  end)

  it("of one table may order their columns differently", function()
    assert.same({ id = { "int64", "1" }, name = { "text", "a" } },
      (columnar.read("avro", { fixture "empty.avro", fixture "swapped.avro" })))
  end)

  it("of one table must have the same columns", function()
    local function difference(first, second)
      return columnar.failure("avro", { fixture(first), fixture(second) })
    end
    assert.matches('fewer.avro .* "name" is missing', difference("empty.avro", "fewer.avro"))
    assert.matches('"name" is new', difference("fewer.avro", "empty.avro"))
    assert.matches('"id" is text, not int64', difference("empty.avro", "retyped.avro"))
  end)
end)
