local kdts = require "kdts"

local decimal, time = kdts.decimal, kdts.time

describe("a decimal", function()
  it("calculates without rounding", function()
    assert.equal("18446744073709551616", tostring(decimal "18446744073709551615" + 1))
    assert.equal("9223372036854775808", tostring(-decimal(math.mininteger)))
    assert.equal("0.3", tostring(decimal(0.1) + 0.2))
    assert.equal("-0.01", tostring(decimal "99.99" - 100))
    assert.equal("0.00", tostring(decimal "-1.50" + "1.5"))
    assert.equal("-0.000150", tostring(decimal "0.010" * "-0.015"))
    assert.equal("-2.35 EUR", decimal("-2.345"):round(2) .. " EUR")
  end)

  it("agrees with integer arithmetic", function()
    for _ = 1, 2000 do
      local a, b = math.random(-99999, 99999), math.random(-999, 999)
      local x, y = decimal(a .. "e-3"), decimal(b .. "e-1")
      assert(((x + y) * 1000):equals(a + b * 100) and ((x - y) * 1000):equals(a - b * 100), a)
      assert((x * y * 10000):tonumber() == a * b and (x < y) == (a < b * 100), a .. " " .. b)
    end
  end)

  it("refuses what would not be exact", function()
    assert.error_matches(function() return decimal(1) / 3 end, "division is not exact")
    assert.error_matches(function() return decimal(1) + nil end, "nil is neither")
    assert.error_matches(function() return decimal(0 / 0) end, "is neither")
  end)
end)

describe("a time", function()
  it("keeps nanoseconds, also before 1970", function()
    local before = time "1969-12-31 23:59:59.999999999"
    assert.equal("-0.000000001", tostring(before:seconds()))
    assert.equal("1970-01-01 00:00:00", tostring(before + 1e-9))
    assert.equal("1969-12-31 23:59:58.5+00:00", tostring(time(-1.5)))
    assert.same({ year = 1969, month = 12, day = 31, hour = 23, min = 59, sec = 59,
      nanos = 999999999 }, before:parts())
  end)

  it("is moved, compared and subtracted", function()
    assert.equal("2024-02-29", tostring(time "2024-03-01" - 86400))
    assert.equal("2024-03-01 00:01:00", tostring(time "2024-03-01" + 60))
    assert.equal("0.5", tostring(time "2024-03-01 00:00:00.5" - time "2024-03-01"))
    assert.is_true(time "2024-03-01" < "2024-03-01 00:00:01")
    assert.error_matches(function() return time "2024-03-01" < 5 end, "only with another")
    assert.error_matches(function() return time(0) + 1e-10 end, "finer than a nanosecond")
  end)
end)
