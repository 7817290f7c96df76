-- The cases of spec/fixtures/mysql_hazards.sql, migrated from a server at +08:00 by a client in
-- New York. Each is a case on which migration tools have lost or changed data.
local command = require "spec.support.command"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local oracle = require "spec.engine.properties.oracle"
local scratch = require "spec.support.scratch"

local ORDERS, TEMPERATURE = "m08_Work Orders", "温度.max"
local UPPER = "一号车间二号生产线冷却水循环泵出口压力传感器上限"
local LOWER = "一号车间二号生产线冷却水循环泵出口压力传感器下限"

-- These tables have no time column, so a time-series table gets a constant one.
local SERIES_DEFAULTS = [[{ time = "at", primary_tags = { "id" },
  add = { at = { value = "2024-01-01 00:00:00", type = "TIMESTAMPTZ(3)" } } }]]

local function recipe(kind, renames)
  local function renamed(name, to) return renames and ("[%q] = %q,"):format(name, to) or "" end
  local series = kind.engine == "timeseries"
  local function roles(text) return series and text or "" end
  return migration.recipe(([[engine = %q, defaults = %s, %s tables = {
    m01_zero_dates = {}, m02_tinyint_one = {}, m03_unsigned = {}, m04_durations = {},
    m05_nul_text = {}, m07_charsets = {}, m10_floats = {},
    m06_zones = { %s }, [%q] = { %s columns = { %s } }, m09_long_names = { columns = { %s } },
    m11_split_keys = { %s } }]]):format(
    kind.engine, series and SERIES_DEFAULTS or "{}", roles 'source_timezone = "UTC",',
    roles 'time = "wall"',
    ORDERS, roles 'primary_tags = { "OrderID" },', roles(renamed(TEMPERATURE, "hottest")),
    renamed(UPPER, "upper") .. renamed(LOWER, "lower"), roles 'primary_tags = { "phase", "code" }'))
end

local function migrate(path, source, target, ...)
  return command.kdtslua(migration.arguments(path, source, target, "--yes", ...),
    { env = { TZ = "America/New_York" } })
end

describe("MySQL's hazards", function()
  local source

  lazy_setup(function()
    source = databases.mysql()
    source:run(scratch.read "spec/fixtures/mysql_hazards.sql")
    source:run "SET GLOBAL time_zone = '+08:00'"
  end)

  lazy_teardown(function() source:run "SET GLOBAL time_zone = DEFAULT" end)

  for _, kind in ipairs(migration.TARGETS) do
    local series = kind.engine == "timeseries"
    local refuses_long_names = series or kind.system == "postgresql"

    -- `columns` are { name, family }, and `rows` are as the oracle makes them comparable.
    local function assert_holds(database, name, columns, rows)
      local definition, expected = { name = name, columns = {} }, {}
      for index, column in ipairs(columns) do
        definition.columns[index] = { name = column[1], family = column[2] or "spelt" }
      end
      for _, row in ipairs(rows) do expected[row[1]] = row end
      assert.same(expected, oracle.read(database, kind.system, definition))
    end

    describe("in " .. kind.name .. " #" .. kind.system, function()
      local target, result

      lazy_setup(function()
        target = kind.open()
        result = migrate(recipe(kind, refuses_long_names), source, target)
        assert.equal(4, result.status, result.stderr)
        migration.read(result)
      end)

      local function assert_arrived(name, read, columns, rows)
        local counts = migration.counts(result.tables[name])
        assert.same({ read, #rows, read - #rows, 0, 0, true }, counts)
        assert_holds(target, name, columns, rows)
      end

      local function rejected(name)
        local found = {}
        for _, record in ipairs(migration.rejects(result.tables[name])) do
          found[record.key.id] = { record.column, record.value }
        end
        return found
      end

      it("M01: rejects dates that are on no calendar, and invents none", function()
        assert_arrived("m01_zero_dates", 4, { { "id" }, { "installed" }, { "serviced", "moment" } },
          { { "1", "2021-06-15", "2022-01-10 08:00:00" }, { "4", "2023-11-30", false } })
        -- A time-series table keeps a DATE as text, so there the DATETIME is what does not fit.
        local in_series = {
          ["2"] = { "serviced", "0000-00-00 00:00:00" },
          ["3"] = { "serviced", "2019-00-00 00:00:00" },
        }
        local in_tables =
          { ["2"] = { "installed", "0000-00-00" }, ["3"] = { "installed", "2019-07-00" } }
        assert.same(series and in_series or in_tables, rejected "m01_zero_dates")
      end)

      it("M02: keeps TINYINT(1) an integer", function()
        assert_arrived("m02_tinyint_one", 6, { { "id" }, { "alarm_level" } }, {
          { "1", "0" }, { "2", "1" }, { "3", "2" }, { "4", "-1" }, { "5", "127" }, { "6", false },
        })
      end)

      it("M03: keeps every digit of unsigned values", function()
        assert_arrived("m03_unsigned", 3, { { "id" }, { "pulses" }, { "uptime" } }, {
          { "1", "9007199254740993", "0" },
          { "9223372036854775807", "9223372036854775808", "2147483648" },
          { "9223372036854775809", "18446744073709551615", "4294967295" },
        })
      end)

      it("M04: keeps the hours and the sign of a TIME", function()
        assert_arrived("m04_durations", 4, { { "id" }, { "run_time" } }, {
          { "1", "07:15:00.25" }, { "2", "31:05:09" }, { "3", "-00:00:00.5" }, { "4", "838:59:59" },
        })
      end)

      it("M05: keeps or rejects a zero byte, and never cuts there", function()
        local rows = { { "1", "ready" }, { "3", "done" } }
        if kind.system == "kaiwudb" then
          rows[3] = { "2", "ack\0tail" }
        else
          assert.same({ ["2"] = { "reply", "ack\0tail" } }, rejected "m05_nul_text")
        end
        assert_arrived("m05_nul_text", 3, { { "id" }, { "reply", "text" } }, rows)
      end)

      local ZONE_COLUMNS = { { "id" }, { "instant", "moment" }, { "wall", "moment" } }

      it("M06: keeps instants, and the digits of wall clocks", function()
        assert_arrived("m06_zones", 3, ZONE_COLUMNS, {
          { "1", "2024-01-15 00:00:00.000001", "2024-01-15 00:00:00.000001" },
          { "2", "2024-03-10 07:30:00.123456", "2024-03-10 02:30:00.123456" },
          { "3", "2024-11-03 05:30:00.999999", "2024-11-03 01:30:00.999999" },
        })
      end)

      it("M06: moves only wall clocks when their zone is named", function()
        local zoned = kind.open()
        local outcome = migrate(recipe(kind), source, zoned, "--table", "m06_zones",
          "--source-timezone", "Asia/Shanghai")
        assert.equal(0, outcome.status, outcome.stderr)
        assert_holds(zoned, "m06_zones", ZONE_COLUMNS, {
          { "1", "2024-01-15 00:00:00.000001", "2024-01-14 16:00:00.000001" },
          { "2", "2024-03-10 07:30:00.123456", "2024-03-09 18:30:00.123456" },
          { "3", "2024-11-03 05:30:00.999999", "2024-11-02 17:30:00.999999" },
        })
      end)

      it("M06: makes no guess at a wall clock that the named zone skips or repeats", function()
        local zoned = kind.open()
        local outcome = migrate(recipe(kind), source, zoned, "--table", "m06_zones",
          "--source-timezone", "America/New_York")
        assert.equal(series and 3 or 4, outcome.status, outcome.stderr)
        if series then
          assert.matches("wall", outcome.stderr)
        else
          assert_holds(zoned, "m06_zones", ZONE_COLUMNS,
            { { "1", "2024-01-15 00:00:00.000001", "2024-01-15 05:00:00.000001" } })
        end
      end)

      it("M07: decodes each column's character set", function()
        assert_arrived("m07_charsets", 2,
          { { "id" }, { "western" }, { "chinese" }, { "anything" } },
          { { "1", "€12 – “café”™", "三号泵房", "🌡 𠮷" }, { "2", "plain", "plain", "plain" } })
      end)

      it("M08: keeps names that need quoting", function()
        local hottest = series and "hottest" or TEMPERATURE
        assert_arrived(ORDERS, 2,
          { { "OrderID" }, { "select" }, { 'bore 2"' }, { "a`b" }, { hottest } },
          { { "7", "yes", "2", "3", "41.5" }, { "8", "no", "4", "5", "-3.25" } })
        if not series then
          assert.same({ { "9" } }, target:rows(
            ([[INSERT INTO "%s" ("select") VALUES ('new') RETURNING "OrderID"]]):format(ORDERS)))
        end
      end)

      it("M09: keeps long names apart, or refuses them before anything is written", function()
        local columns = { { "id" }, { UPPER }, { LOWER } }
        if refuses_long_names then
          local untouched, path = kind.open(), recipe(kind)
          local refusal = migrate(path, source, untouched)
          assert.equal(2, refusal.status)
          assert.matches(UPPER .. ".*" .. LOWER, refusal.stderr)
          assert.has_error(function() untouched:rows "SELECT * FROM m02_tinyint_one" end)
          columns = { { "id" }, { "upper" }, { "lower" } }
        end
        assert_arrived("m09_long_names", 1, columns, { { "1", "900", "100" } })
      end)

      it("M10: keeps the bits of floats", function()
        local function row(id, single, twice)
          return { id, ("%a"):format(single), ("%a"):format(twice) }
        end
        assert_arrived("m10_floats", 3, { { "id" }, { "single", "float" }, { "twice", "float" } }, {
          row("1", 16777215, 0.30000000000000004),
          row("2", 116.39712524414062, 1.7976931348623157e308),
          row("3", 1234567.875, 2.2250738585072014e-308),
        })
      end)

      it("M11: copies each row once, whatever the order of the key", function()
        assert_arrived("m11_split_keys", 9, { { "code" }, { "phase" }, { "batch" } }, {
          { "a1", "warm", "1" }, { "B1", "warm", false }, { "é1", "warm", "2" },
          { "Z1", "warm", "3" }, { "_1", "run", false }, { "c1", "run", "2000000000" },
          { "D1", "run", "-5" }, { "01", "cool", "4" }, { "y1", "cool", "4" },
        })
      end)
    end)
  end
end)
