local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local support = require "spec.engine.preflight.support"

local GOOD = "('2024-01-01', 'a', 'bc', 'x', 1, 0)"
local TAGS, UNIQUE = { "--tags", "site,floor" }, ", UNIQUE (ts, device, part)"

local function checks_on(server, open)
  describe("the checks on " .. server, function()
    local source = open()

    local function plan(status, rows, key)
      source:run(([[SET sql_mode = 'ALLOW_INVALID_DATES'; DROP TABLE IF EXISTS t;
        CREATE TABLE t (ts DATETIME(3), device VARCHAR(300), part VARCHAR(8), site VARCHAR(8),
          floor INT, v INT %s) CHARSET utf8mb4; INSERT INTO t %s]]):format(key or "", rows))
      return migration.expect(status, { "plan", "mysql_to_ts" }, source, databases.sqlite(),
        "--time", "ts", "--primary-tags", "device,part", table.unpack(key and {} or TAGS))
    end

    local function blocking(row, key)
      local found, result = {}, plan(3, ("VALUES %s, (%s, 0)"):format(GOOD, row), key)
      for _, each in ipairs(result.document.findings) do
        local column = type(each.column) == "string" and " " .. each.column or ""
        found[#found + 1] = each.blocks and each.code .. column or nil
      end
      return table.concat(found, ", ")
    end

    for row, expected in pairs {
      ["'2024-01-01', 'a', 'bc', 'x', 1"] = "duplicate-rows",
      ["'2024-01-02', 'a', 'bc', 'X', 1"] = "tag-changes site",
      ["'2024-01-02', 'a', 'bc', 'x ', 1"] = "tag-changes site",
      ["'2024-01-02', 'a', 'bc', 'x', NULL"] = "tag-changes floor",
      ["'2024-01-02', NULL, 'bc', 'x', 1"] = "unfit-null device",
      ["'2024-01-02', REPEAT('é', 65), 'bc', 'x', 1"] = "unfit-length device",
      ["'2024-01-02', CONCAT('a', CHAR(0)), 'bc', 'x', 1"] = "unfit-zero-byte device",
      ["NULL, 'a', 'bc', 'x', 1"] = "unfit-null ts",
      ["'2023-02-30', 'a', 'bc', 'x', 1"] = "unfit-date ts",
      ["'2023-00-10', 'a', 'bc', 'x', 1"] = "unfit-date ts",
      ["'9999-01-01', 'a', 'bc', 'x', 1"] = "unfit-range ts",
    } do
      it("block on " .. row, function()
        assert.equal(expected, blocking(row))
        if expected:find "^unfit" then assert.equal(expected, blocking(row, UNIQUE)) end
      end)
    end

    it("trust no unique index with NULLs", function()
      assert.equal("unfit-null device",
        blocking("'2024-01-02', NULL, 'bc', 'x', 1", ", UNIQUE (ts, device)"))
    end)

    it("block on rows that the retention would drop", function()
      plan(0, "VALUES " .. GOOD)
      local recipe = migration.recipe [[engine = "timeseries", retention = "30d",
        defaults = { time = "ts", primary_tags = { "device" } }]]
      local result = migration.expect(3, recipe, source, databases.sqlite())
      assert.equal("ts", support.findings(result, "unfit")[1].column)
    end)

    it("tell series apart by their bytes", function()
      plan(0, "VALUES " .. GOOD .. [[, ('2024-01-01', 'ab', 'c', 'y', 2, 0),
        ('2024-01-01', 'A', 'bc', 'z', 3, 0), ('2024-01-01', 'a ', 'bc', 'w', 4, 0),
        ('2024-01-01', '한', 'bc', 'w', 4, 0)]])
    end)

    it("leave clean rows on the source, if an index keeps them from repeating", function()
      local function bytes_sent()
        return tonumber(source:rows("SHOW GLOBAL STATUS LIKE 'Bytes_sent'")[1][2])
      end
      local before = bytes_sent()
      plan(0, [[WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 199)
        SELECT TIMESTAMP'2024-01-31 00:00:00' + INTERVAL a.i SECOND, CONCAT('device-', b.i), 'p',
        'site', b.i, 0 FROM n a, n b]], UNIQUE)
      assert.is_true(bytes_sent() - before < 200000)
    end)
  end)
end

checks_on("MariaDB", databases.mysql)
if databases.has_mysql8 then
  checks_on("MySQL", databases.mysql8)
end

describe("a loss that appears after the checks", function()
  local source = databases.mysql()
  source:run [[CREATE TABLE t (ts DATETIME, device INT, v INT);
    INSERT INTO t VALUES ('2024-01-01', 1, 1)]]

  it("is named by the verification", function()
    local recipe = migration.recipe(([[engine = "timeseries",
      defaults = { time = "ts", primary_tags = { "device" } },
      hooks = { before_copy = function(context)
        local open = require("kdts.connectors.mysql.session").open(context.job.source)
        open.connection:execute "SET SESSION TRANSACTION READ WRITE"
        open:execute %q
        open:close()
      end }]]):format "INSERT INTO t VALUES ('2024-01-01', 1, 2)")
    local result = migration.expect(4, recipe, source, databases.sqlite()).tables.t
    assert.same({ 2, 1, 0, 0, 1, false }, migration.counts(result))
    assert.same({ "missing", "1" },
      { result.differences[1].kind, result.differences[1].examples[1].key.device })
  end)

  it("is said to go unchecked with --no-verify", function()
    local result = migration.expect(0, support.series "t", source, databases.sqlite(),
      "--no-verify", "--duplicates", "last")
    assert.matches("go unchecked", support.findings(result, "not-verified")[1].message)
  end)
end)
