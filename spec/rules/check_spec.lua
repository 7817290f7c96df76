local periods = require "kdts.rules.periods"
local rules = require "kdts.rules"

local function series(...)
  return {
    name = "readings",
    columns = {
      { name = "ts", role = "time", type = "TIMESTAMPTZ(3)", nullable = false },
      { name = "device", role = "primary_tag", type = "INT4", nullable = false },
      ...,
    },
  }
end

describe("a table's faults", function()
  it("are listed all at once, with recipe lines that are Lua", function()
    local faults = rules.check(series(
      { name = "温度", source_name = 'a"\nb', role = "value", type = "FLOAT8" },
      { name = "gain", role = "primary_tag", type = "FLOAT8" }
    ), "timeseries")
    assert.same({ "bad-name", "bad-type" }, { faults[1].code, faults[2].code, faults[3] })
    local function line(fault)
      return load("return " .. fault.fix:match "{ table = .*$")().columns
    end
    assert.matches("^c_a_b_%x+$", line(faults[1])['a"\nb'].name)
    assert.same({ gain = { type = "VARCHAR(128)" } }, line(faults[2]))
    assert.matches("--primary-tags", faults[2].fix, 1, true)
  end)

  it("include a column past 4,096", function()
    local plan = series()
    for number = 2, 4096 do
      table.insert(plan.columns, { name = "c" .. number, role = "value", type = "INT2" })
    end
    assert.same({}, rules.check(plan, "timeseries"))
    table.insert(plan.columns, { name = "extra", role = "value", type = "INT2" })
    assert.equal("too-many-columns", rules.check(plan, "timeseries")[1].code)
  end)

  it("include a retention, but not a Chinese name, on the relational engine", function()
    local plan = { name = "锅炉", columns = { { name = "温度", role = "value", type = "TEXT" } } }
    assert.same({}, rules.check(plan, "relational"))
    plan.retention = "30d"
    assert.equal("bad-period", rules.check(plan, "relational")[1].code)
  end)
end)

describe("a retention", function()
  it("is read as people write it", function()
    assert.same({ text = "2w", seconds = 1209600, unit = "w" }, periods.retention " 2 Weeks ")
    assert.equal(2592000, periods.retention("1mon").seconds)
    assert.equal(0, periods.retention("0").seconds)
    assert.equal("1000y", periods.retention("1000y").text)
  end)

  it("is refused if it is unclear or too long", function()
    for _, text in ipairs { "", "30", "6M", "5ms", "1.5d", "-1d", "1d;", ("9"):rep(30) .. "y" } do
      assert.is_nil((periods.retention(text)), text)
    end
  end)
end)
