local command = require "spec.support.command"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"

describe("transforms", function()
  local source

  lazy_setup(function()
    source = databases.mysql()
    source:run [[
      CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(9), b VARCHAR(9), price DECIMAL(6,2), n INT);
      INSERT INTO t VALUES (1, 'x', 'p', 1.10, 5), (2, 'y', 'q', NULL, 0), (3, 'z', 'r', 3.30, 7);
      CREATE TABLE edge (id BIGINT PRIMARY KEY, u BIGINT UNSIGNED, d DECIMAL(40,20),
        at DATETIME(6), span TIME(6), f DOUBLE, raw VARBINARY(9));
      INSERT INTO edge VALUES (0, NULL, NULL, NULL, NULL, NULL, NULL),
        (-9223372036854775808, 18446744073709551615, -12345678901234567890.00000000000000000001,
          '1969-12-31 23:59:59.999999', '-838:59:58.5', 5e-324, x'00ff80');
      CREATE TABLE wide (at DATETIME, device INT, hot DOUBLE, wet DOUBLE);
      INSERT INTO wide VALUES ('2024-01-01', 1, 20.5, NULL), ('2024-01-02', 1, 21, 40)]]
  end)

  local function run(status, target, name, rules, ...)
    local recipe = migration.recipe(("tables = { %s = { %s } }"):format(name, rules))
    return migration.expect(status, recipe, source, target, ...)
  end

  local function failure(status, rules)
    return run(status, databases.sqlite(), "t", rules, "--engine", "relational").document.error
  end

  -- The mock of KaiwuDB has no expressions in VALUES.
  local systems = { "sqlite", "postgresql", databases.has_real_kaiwudb and "kaiwudb" or nil }
  for _, system in ipairs(systems) do
    it("apply by name before type, on the source, in Lua and on " .. system, function()
      local target = databases[system] "relational"
      local slip = run(2, target, "t", 'columns = { b = { target_sql = "uper({value})" } }',
        "--engine", "relational").document.error
      assert.matches('target_sql of "b" in table "t": .*uper', slip.message)
      local result = run(0, target, "t", [[
        transforms = { VARCHAR = { sql = "CONCAT({value}, '{value}')" } },
        columns = {
          b = { target_sql = "length({value} || {value} || '$1?') -- twice", type = "INT4" },
          price = { lua = function(price) print "noise" return price and price * 3 end },
          n = false,
          twice = { type = "INT8", lua = function(_, row) return row.n * 2 end },
        }]], "--engine", "relational")
      assert.same({ { "x{value}", "5", "3.30", "10" }, { "y{value}", "5", false, "0" } },
        target:rows "SELECT a, b, price, twice FROM t WHERE id < 3 ORDER BY id")
      assert.is_true(result.tables.t.verified)
      assert.matches("b was made by SQL on the target", result.tables.t.notes[1])
    end)
  end

  it("pass extreme values exactly", function()
    local plain, hooked = databases.postgresql(), databases.postgresql()
    run(0, plain, "edge", "", "--engine", "relational")
    run(0, hooked, "edge", [[row = function(row)
      for name in ("id u d at span f raw"):gmatch "%S+" do row[name] = row[name] end
    end]], "--engine", "relational")
    local sql = "SELECT * FROM edge ORDER BY id"
    assert.equal("18446744073709551615", hooked:rows(sql)[1][2])
    assert.same(plain:rows(sql), hooked:rows(sql))
  end)

  it("keep the sign of zero and nanoseconds that a function makes", function()
    local target = databases.postgresql()
    run(0, target, "t", [[columns = {
      zero = { type = "FLOAT8", lua = function(_, _) return -0.0 end },
      at = { type = "VARCHAR(40)", lua = function(_, row) return kdts.time(row.id) + 1e-9 end },
    }, row = function(row) row.zero, row.at = row.zero, row.at end]], "--engine", "relational")
    assert.same({ { "-0", "1970-01-01 00:00:01.000000001+00:00" } },
      target:rows "SELECT zero, at FROM t WHERE id = 1")
  end)

  it("count dropped, split and rejected rows", function()
    local result = run(4, databases.sqlite(), "t", [[row = function(row)
      if row.id == 1 then return false end
      if row.id == 2 then row.id = 9 kdts.reject "no price" end
      local rows = {}
      for index = 1, 1000 do
        rows[index] = kdts.copy(row)
        rows[index].id = index
      end
      return rows
    end]], "--engine", "relational").tables.t
    assert.same({ 3, 1000, 1, 1, 0, true }, migration.counts(result))
    assert.equal(999, result.added)
    local reject = migration.rejects(result)[1]
    assert.same({ "no price", { id = "2" } }, { reject.reason, reject.key })
  end)

  it("are seen by the checks of a time series", function()
    local target = databases.sqlite "timeseries"
    local rules = [[time = "at", primary_tags = { "device", "metric" },
      columns = { hot = false, wet = false }, add = { metric = "", value = 0.0 },
      row = function(row)
        local hot, wet = kdts.copy(row), kdts.copy(row)
        hot.metric, hot.value, wet.metric, wet.value = "hot", row.hot, %q, row.wet
        return { hot, wet }
      end]]
    run(3, target, "wide", rules:format "hot", "--engine", "timeseries")
    run(0, target, "wide", rules:format "wet", "--engine", "timeseries")
    assert.same({ { "hot", "20.5" }, { "wet", false }, { "hot", "21.0" }, { "wet", "40.0" } },
      target:rows "SELECT metric, value FROM wide ORDER BY at, metric")
  end)

  it("stop at an error, name its row and line, and can be resumed", function()
    local target = databases.sqlite()
    source:run [[CREATE TABLE fix (id INT PRIMARY KEY, n INT);
      INSERT INTO fix VALUES (1, 2), (7, 0)]]
    local rules = "columns = { n = { lua = function(n) return 6 // n end } }"
    local failed = run(1, target, "fix", rules, "--engine", "relational").document
    assert.matches('"fix", row id=7: .*recipe.lua:3: attempt to divide', failed.error.message)
    source:run "UPDATE fix SET n = 1 WHERE id = 7"
    local resumed = command.kdtslua { "resume", failed.run }
    assert.equal(0, resumed.status, resumed.stderr)
    assert.same({ { "3" }, { "6" } }, target:rows "SELECT n FROM fix ORDER BY id")
  end)

  for rules, message in pairs {
    ["row = function(row) return row.prise end"] = 'lua:3: the row has no column "prise".*price',
    ["row = function(row) row.prise = 1 end"] = 'no column "prise"',
    ["columns = { n = false }, row = function(row) row.n = 1 end"] = "would be lost",
    ["row = function() return { id = 1 } end"] = "not a list of rows",
    ["columns = { n = { lua = function() end } }"] = "returned nothing",
  } do
    it("lose no value to " .. rules, function()
      assert.matches(message, failure(1, rules).message)
    end)
  end

  it("refuse wrong rules before writing", function()
    local message = failure(2, [[columns = {
      prise = { type = "INT8", lua = function(v) return v end },
      a = { target_sql = "'{value}'" } }]]).message
    assert.matches('has no column "prise"', message)
    assert.matches("does not use {value}", message)
  end)
end)
