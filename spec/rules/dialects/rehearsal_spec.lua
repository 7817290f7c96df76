-- Runs the DDL on real PostgreSQL and SQLite.
local catalog = require "kdts.rules.catalog"
local databases = require "spec.support.databases"
local dialects = require "kdts.rules.dialects"
local plans = require "spec.rules.dialects.plans"
local types = require "kdts.rules.types"

local column, default = plans.column, plans.default

local ODD_NAMES = { 'a"b', "it's", "a.b", "line\nbreak", "温度", "select", "back\\slash", "%s $1 ?" }

local STORED_TYPES = {
  postgresql = [[SELECT format_type(atttypid, atttypmod) FROM pg_attribute
    WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY attnum]],
  sqlite = "SELECT type FROM pragma_table_info('t') ORDER BY cid",
}

for _, scheme in ipairs { "postgresql", "sqlite" } do
  describe("DDL on " .. scheme, function()
    local dialect = dialects.get(scheme, "relational")
    local database

    before_each(function() database = databases[scheme]() end)

    local function run(steps, ...)
      local script = {}
      for step in steps:gmatch "%a+" do
        for _, ddl in ipairs { ... } do
          table.move(ddl[step], 1, #ddl[step], #script + 1, script)
        end
      end
      database:run(table.concat(script, ";\n") .. ";")
    end

    local function refuses(statement, pattern)
      local ok, message = pcall(database.run, database, statement)
      assert.is_false(ok, statement)
      assert.matches(pattern, tostring(message):lower())
    end

    it("builds and replaces tables with odd names everywhere", function()
      local all, again = {}, {}
      for position, name in ipairs(ODD_NAMES) do
        local plan = {
          name = name,
          comment = name,
          primary_key = { name },
          columns = {
            column(name, "INT8", { nullable = false, next_serial = "9", comment = name }),
            column("note", "TEXT", default(name)),
            column("parent", "INT8"),
          },
          indexes = { { name = name, columns = { { name = name, descending = true } } } },
          checks = { { name = name, expression = { { column = "note" }, "=", { text = name } } } },
          foreign_keys = { plans.foreign_key(name, "parent", ODD_NAMES[1], ODD_NAMES[1]) },
        }
        all[position] = plans.ddl(dialect, plan)
        plan.staging = require("kdts.rules.dialects.sql").staging_name(name)
        again[position] = plans.ddl(dialect, plan)
      end
      run("create finish link", table.unpack(all))
      run("create drop create swap finish finish link", table.unpack(again))
      for _, name in ipairs(ODD_NAMES) do
        local query = ("INSERT INTO %s DEFAULT VALUES RETURNING *"):format(dialect.table_name(name))
        assert.same({ { "9", name, false } }, database:rows(query))
      end
    end)

    it("enforces keys, unique indexes, checks and foreign keys", function()
      local parent = plans.ddl(dialect, {
        name = "parent",
        primary_key = { "id" },
        columns = { column("id", "INT4") },
      })
      local child = plans.ddl(dialect, {
        name = "child",
        columns = { column("parent", "INT4"), column("total", "DECIMAL(30,2)") },
        indexes = { { name = "once", unique = true, columns = { { name = "total" } } } },
        checks = { { name = "enough", expression = { { column = "total" }, " > 5" } } },
        foreign_keys = { plans.foreign_key(("长"):rep(30), "parent", "parent", "id") },
      })
      run("create", child, parent)
      database:run "INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1, '100.00')"
      run("finish link", child, parent)
      local enforce = scheme == "sqlite" and "PRAGMA foreign_keys = on;" or ""
      refuses("INSERT INTO parent VALUES (1)", "unique")
      refuses("INSERT INTO child VALUES (1, '100.00')", "unique")
      refuses("INSERT INTO child VALUES (1, '4.00')", "enough")
      refuses(enforce .. "INSERT INTO child VALUES (2, '7.00')", "foreign key")
      database:run(enforce .. "DELETE FROM parent")
      assert.same({}, database:rows "SELECT * FROM child")
    end)

    it("keeps apart indexes whose names would clash or be cut", function()
      local all, long = {}, ("长"):rep(21)
      for position, names in ipairs {
        { "a_b", "c" }, { "a", "b_c" }, { "a_b_c", "c" }, { long, long .. "1", long .. "2" },
      } do
        local plan = { name = names[1], columns = { column("v", "INT4") }, indexes = {} }
        for index = 2, #names do
          plan.indexes[index - 1] = { name = names[index], columns = { { name = "v" } } }
        end
        all[position] = plans.ddl(dialect, plan)
      end
      run("create finish", table.unpack(all))
      assert.same({ { "5" } }, database:rows(scheme == "sqlite"
        and "SELECT count(*) FROM sqlite_master WHERE type = 'index'"
        or "SELECT count(*) FROM pg_indexes WHERE schemaname = 'public'"))
    end)

    it("numbers new rows after any that were loaded", function()
      local id = column("id", "INT4", { next_serial = "9" })
      local ddl = plans.ddl(dialect, { name = "t", primary_key = { "id" }, columns = { id } })
      run("create", ddl)
      database:run "INSERT INTO t VALUES (20)"
      run("finish", ddl)
      database:run "INSERT INTO t DEFAULT VALUES"
      assert.same({ { "21" } }, database:rows "SELECT max(id) FROM t")
    end)

    it("leaves behind a next value past 2^63", function()
      local id = column("id", "DECIMAL(20,0)", { next_serial = "9223372036854775810" })
      local ddl, left = plans.ddl(dialect, { name = "t", primary_key = { "id" }, columns = { id } })
      run("create finish", ddl)
      assert.matches("auto%-increment of column id .*9223372036854775810", left[1])
    end)

    it("carries defaults over exactly, and names those that it cannot", function()
      local big = "12345678901234567890.123456789"
      local ddl, left = plans.ddl(dialect, {
        name = "t",
        columns = {
          column("big", "DECIMAL(29,9)", default(big)),
          column("n", "INT2", default "-3"),
          column("day", "DATE", default "2024-02-29"),
          column("span", "INTERVAL", default "-838:59:59"),
          column("raw", "BYTEA", default "\\x00ff"),
          column("made", "TIMESTAMPTZ(3)", { default = { original = "now()", now = true } }),
          column("wall", "TIMESTAMP(3)", default "2020-01-02 03:04:05"),
          column("since", "TIMESTAMPTZ(3)", default "2020-01-02 03:04:05+00:00"),
          column("zero", "TIMESTAMP(3)", default "0000-00-00 00:00:00"),
          column("leap", "DATE", default "2023-02-29"),
          column("sum", "INT4", default "1); DROP TABLE t; --"),
          column("cut", "TEXT", default "a\0b"),
        },
      })
      run("create", ddl)
      database:run "INSERT INTO t DEFAULT VALUES"
      assert.same(
        { { big, "-3", "2024-02-29", "-838:59:59", "2", "2020-01-02 03:04:05" } },
        database:rows "SELECT big, n, day, span, length(raw), wall FROM t WHERE made > since"
      )
      assert.equal(4, #left)
    end)

    it("makes a view that joins renamed tables and columns", function()
      local view = {
        name = 'big "ones"',
        query = {
          "SELECT ", { column = "v", of = "old" }, " AS ", { name = "v" }, " FROM ",
          { table = "old" }, " JOIN ", { table = "u" }, " ON ", { column = "w", of = "u" },
          " < ", { column = "v", of = "old" },
        },
      }
      local names = { old = { name = "t", columns = { v = "w" } }, u = { name = "u" } }
      database:run "CREATE TABLE t (w INT4); CREATE TABLE u (w INT4); INSERT INTO u VALUES (5)"
      run("create drop create", dialect.view_ddl(view, names))
      database:run "INSERT INTO t VALUES (1), (100)"
      assert.same({ { "100" } }, database:rows 'SELECT v FROM "big ""ones"""')
      names.old.columns.v = nil
      assert.matches("not copied", select(2, dialect.view_ddl(view, names)))
    end)

    it("has a column for every type, which is known again as the same kind", function()
      local columns = {}
      for name in pairs(catalog.types) do
        columns[#columns + 1] = column(name, name)
      end
      run("create", (plans.ddl(dialect, { name = "t", columns = columns })))
      local stored = database:rows(STORED_TYPES[scheme])
      assert.equal(#columns, #stored)
      for position, row in ipairs(stored) do
        local parsed = assert(types.parse(dialect.kaiwudb_type(row[1]), "relational"), row[1])
        assert.equal(columns[position].rule.kind, parsed.kind, row[1])
      end
    end)

    it("stands in for a time-series table, with nanoseconds as integers", function()
      local plan = plans.series "TIMESTAMPTZ(9)"
      local ddl, left = plans.ddl(dialects.get(scheme, "timeseries"), plan)
      run("create", ddl)
      local insert = "INSERT INTO meter (ts, device) VALUES (1704067200123456789, 'a')"
      database:run(insert)
      refuses(insert, "unique")
      local rows = database:rows "SELECT * FROM meter"
      assert.same({ { "1704067200123456789", "3", "a", false } }, rows)
      assert.equal(9, plan.columns[1].epoch_digits)
      assert.matches("^retention", left[#left])
    end)

    it("neither pads nor converts what it stores", function()
      local columns = { column("c", "CHAR(4)"), column("f", "FLOAT8"), column("j", "JSONB") }
      run("create", (plans.ddl(dialect, { name = "t", columns = columns })))
      local zero = scheme == "sqlite" and "-0.0" or "'-0'"
      database:run(("INSERT INTO t VALUES ('a', %s, '1.10')"):format(zero))
      local query = "SELECT c, CAST(atan2(f, -1) AS INTEGER), j FROM t"
      assert.same({ { "a", "-3", "1.10" } }, database:rows(query))
    end)
  end)
end
