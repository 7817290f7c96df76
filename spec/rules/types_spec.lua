local limits = require "kdts.rules.limits"
local types = require "kdts.rules.types"

local function decimal(precision, scale)
  return { kind = "decimal", precision = precision, scale = scale }
end

describe("the default type", function()
  -- The source's type, then: relational, time-series column, primary tag.
  local cases = {
    { { kind = "bool" }, "BOOL", "BOOL", "BOOL" },
    { { kind = "int", bits = 16 }, "INT2", "INT2", "INT2" },
    { { kind = "int", bits = 64 }, "INT8", "INT8", "INT8" },
    { { kind = "float", bits = 32 }, "FLOAT4", "FLOAT4" },
    { decimal(15, 2), "DECIMAL(15,2)", "FLOAT8", "VARCHAR(17)" },
    { decimal(16, 2), "DECIMAL(16,2)", "VARCHAR(18)", "VARCHAR(18)" },
    { decimal(18, 0), "DECIMAL(18,0)", "INT8", "INT8" },
    { decimal(20, 0), "DECIMAL(20,0)", "VARCHAR(21)", "VARCHAR(21)" },
    { decimal(30, 30), "DECIMAL(30,30)", "VARCHAR(33)", "VARCHAR(33)" },
    { decimal(), "DECIMAL", "VARCHAR(65534)", "VARCHAR(128)" },
    { { kind = "text", max_chars = 16 }, "VARCHAR(16)", "VARCHAR(64)", "VARCHAR(64)" },
    { { kind = "text", max_chars = 50, max_bytes = 150 }, "VARCHAR(50)", "VARCHAR(150)",
      "VARCHAR(128)" },
    { { kind = "text", max_chars = 0 }, "VARCHAR(1)", "VARCHAR(1)", "VARCHAR(1)" },
    { { kind = "text" }, "TEXT", "VARCHAR(65534)", "VARCHAR(128)" },
    { { kind = "json" }, "TEXT", "VARCHAR(65534)", "VARCHAR(128)" },
    { { kind = "bytes", max_bytes = 16 }, "BYTEA", "VARBYTES(16)", "VARCHAR(34)" },
    { { kind = "date" }, "DATE", "VARCHAR(16)", "VARCHAR(16)" },
    { { kind = "timestamp", digits = 0 }, "TIMESTAMP(3)", "TIMESTAMP(3)", "VARCHAR(40)" },
    { { kind = "instant", digits = 4 }, "TIMESTAMPTZ(6)", "TIMESTAMPTZ(6)", "VARCHAR(40)" },
    { { kind = "instant", digits = 7 }, "TEXT", "TIMESTAMPTZ(9)", "VARCHAR(40)" },
    { { kind = "duration", digits = 3 }, "INTERVAL", "VARCHAR(32)", "VARCHAR(32)" },
    { { kind = "time", digits = 6 }, "TIME(6)", "VARCHAR(18)", "VARCHAR(18)" },
    { { kind = "uuid" }, "UUID", "VARCHAR(36)", "VARCHAR(36)" },
    { { kind = "inet" }, "INET", "VARCHAR(49)", "VARCHAR(49)" },
  }
  local contexts = {
    { engine = "relational", role = "value" },
    { engine = "timeseries", role = "value" },
    { engine = "timeseries", role = "primary_tag" },
  }

  for _, case in ipairs(cases) do
    it(("of %s is %s, or %s in a time series"):format(case[1].kind, case[2], case[3]), function()
      for position, context in ipairs(contexts) do
        local chosen, expected = types.choose(case[1], context), case[position + 1]
        local parsed = types.parse(chosen, context.engine, context.role)
        assert.equal(expected, parsed and parsed.text)
      end
      local tag = types.choose(case[1], { engine = "timeseries", role = "tag" })
      assert.truthy(types.parse(tag, "timeseries", "tag"))
    end)
  end

  it("of a wall clock is an instant only as the time column or with a named zone", function()
    local wall = { kind = "timestamp", digits = 6 }
    local time = { engine = "timeseries", role = "time" }
    assert.equal("TIMESTAMPTZ(6)", types.choose(wall, time))
    assert.equal("TIMESTAMPTZ(3)", types.choose({ kind = "date" }, time))
    assert.equal("TIMESTAMPTZ(6)", types.choose(wall, { engine = "relational", zoned = true }))
  end)

  it("follows a limit that a site has changed", function()
    local before = limits.max_float_digits
    finally(function() limits.max_float_digits = before end)
    limits.max_float_digits = 0
    assert.equal("VARCHAR(7)", types.choose(decimal(5, 2), { engine = "timeseries" }))
  end)
end)

describe("a type as a user writes it", function()
  it("is read in any case, spacing and spelling", function()
    for written, text in pairs {
      [" numeric ( 12 , 2 ) "] = "DECIMAL(12,2)",
      ["decimal(5)"] = "DECIMAL(5,0)",
      ["timestamp(3) with time zone"] = "TIMESTAMPTZ(3)",
      ["Double  Precision"] = "FLOAT8",
      int = "INT4",
      char = "CHAR(1)",
    } do
      assert.equal(text, types.parse(written, "relational").text)
    end
  end)

  it("gets the width that KaiwuDB would give it", function()
    assert.equal(254, types.parse("varchar", "timeseries").width)
    assert.equal(64, types.parse("varchar", "timeseries", "primary_tag").width)
    assert.is_nil(types.parse("varchar", "relational").width)
  end)

  it("is refused if it is anything but a type", function()
    for _, written in ipairs {
      "", "VARCHAR(", "VARCHAR()", "VARCHAR(0)", "VARCHAR(1,2)", "VARCHAR(-1)", "INT4(11)",
      "VARCHAR(99999999999999999999)", "DECIMAL(2,5)", "TIMESTAMP(9)", "VARBYTES(4)",
      "INT4); DROP TABLE t; --", "INT4 NOT NULL",
    } do
      local parsed, reason = types.parse(written, "relational")
      assert.is_nil(parsed, written)
      assert.is_string(reason)
    end
  end)

  it("is refused with another that the role takes", function()
    for name in pairs(require("kdts.rules.catalog").types) do
      for _, role in ipairs { "time", "value", "tag", "primary_tag" } do
        local parsed, _, instead = types.parse(name, "timeseries", role)
        assert.truthy(parsed or types.parse(instead, "timeseries", role), name .. " " .. role)
      end
    end
  end)
end)
