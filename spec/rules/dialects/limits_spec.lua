local dialects = require "kdts.rules.dialects"
local plans = require "spec.rules.dialects.plans"
local types = require "kdts.rules.types"

local function bound(scheme, engine, type_name, fields, existing_type)
  local column = plans.column("c", type_name, fields)
  dialects.get(scheme, engine).bind(column, existing_type)
  return column
end

describe("a time-series column", function()
  for _, scheme in ipairs { "kaiwudb", "postgresql", "sqlite" } do
    it("on " .. scheme .. " refuses what KaiwuDB would change", function()
      local function rule(...)
        return bound(scheme, "timeseries", ...).rule
      end
      assert.is_true(rule("FLOAT8").no_negative_infinity)
      assert.equal(32, rule("FLOAT4").bits)
      assert.is_true(rule("CHAR(4)").no_zero_bytes)
      assert.is_true(rule("NCHAR(4)").no_zero_bytes)
      assert.is_true(rule("VARCHAR(4)", { role = "tag" }).no_zero_bytes)
      assert.equal(4, rule("VARCHAR(4)").max_bytes)
      assert.same(
        { kind = "timestamp", nullable = true, digits = 9, min = 0, max = 9214646400 },
        rule "TIMESTAMP(9)"
      )
      assert.equal("instant", rule("TIMESTAMP", { role = "time" }).kind)
    end)
  end

  it("is written as an epoch count to KaiwuDB, and as a time in a rehearsal", function()
    assert.equal(6, bound("kaiwudb", "timeseries", "TIMESTAMP(6)").epoch_digits)
    assert.is_nil(bound("sqlite", "timeseries", "TIMESTAMP(6)").epoch_digits)
    assert.is_nil(bound("kaiwudb", "relational", "TIMESTAMP(6)").epoch_digits)
  end)
end)

describe("a relational column", function()
  local function rule(scheme, ...)
    return bound(scheme, "relational", ...).rule
  end

  it("counts characters, and rounds only by the user's choice", function()
    assert.same({ kind = "text", nullable = true, max_chars = 4 }, rule("kaiwudb", "VARCHAR(4)"))
    assert.is_nil(rule("kaiwudb", "DECIMAL(5,2)").may_round)
    assert.is_true(rule("kaiwudb", "DECIMAL(5,2)", { type_chosen = true }).may_round)
  end)

  it("has the limits of its type", function()
    local whole = rule("kaiwudb", "INT8")
    assert.same({ math.mininteger, math.maxinteger }, { whole.min, whole.max })
    assert.equal(86400, rule("kaiwudb", "TIME").max)
    assert.equal("json", rule("kaiwudb", "JSONB").meaning)
  end)

  it("has the limits of a rehearsal target too", function()
    assert.is_true(rule("postgresql", "TEXT").no_zero_bytes)
    assert.is_true(rule("postgresql", "DECIMAL(5,2)").no_infinity)
    assert.is_true(rule("sqlite", "FLOAT8").no_nan)
    assert.is_nil(rule("sqlite", "FLOAT8").no_negative_zero)
    assert.is_true(rule("sqlite", "FLOAT8", {}, "REAL").no_negative_zero)
  end)

  it("that exists is taken for no more than it keeps", function()
    local postgresql = dialects.get("postgresql", "relational")
    assert.is_nil((types.parse(postgresql.kaiwudb_type "character(4)", "relational")))
    assert.equal("TIMESTAMPTZ(6)", postgresql.kaiwudb_type "timestamp with time zone")
    assert.equal("FLOAT8", dialects.get("sqlite", "relational").kaiwudb_type "DECIMAL(30,2)")
  end)
end)

describe("a name", function()
  it("must suit KaiwuDB and the rehearsal target", function()
    local postgresql = dialects.get("postgresql", "relational").check_name
    assert.is_nil(postgresql(("长"):rep(21), "column"))
    assert.matches("66 bytes", postgresql(("长"):rep(22), "column"))
    assert.matches("system", postgresql("xmin", "column"))
    local sqlite = dialects.get("sqlite", "timeseries").check_name
    assert.matches("ASCII", sqlite("温度", "column"))
    assert.matches("sqlite_", sqlite("SQLite_log", "table"))
  end)
end)
