local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local support = require "spec.engine.preflight.support"

-- These settings are cluster-wide, so a real server must be one that nothing else uses.
if databases.has_real_kaiwudb and not os.getenv "KDTSLUA_TEST_KAIWUDB_SETTINGS" then
  return
end

describe("KaiwuDB with sql.auto_limit.quantity = 1", function()
  local source, cluster = databases.mysql(), databases.kaiwudb "relational"
  local series = support.series "t"

  local function set(rule, limit)
    cluster:run(("SET CLUSTER SETTING ts.dedup.rule = '%s'"):format(rule))
    cluster:run("SET CLUSTER SETTING sql.auto_limit.quantity = " .. limit)
  end

  teardown(function() set("override", 0) end)

  for _, rule in ipairs { "override", "merge", "discard", "keep.experimental" } do
    for _, user in ipairs { "an admin", "another user" } do
      it(("and ts.dedup.rule = %s keeps the chosen rows for %s"):format(rule, user), function()
        set(rule, 1)
        source:run [[DROP TABLE IF EXISTS t; CREATE TABLE t (ts DATETIME, device INT, v INT);
          INSERT INTO t VALUES ('2024-01-01', 1, 1), ('2024-01-01', 1, 2), ('2024-01-02', 1, 3)]]
        local database = databases.kaiwudb "timeseries"
        local target = user == "an admin" and database or database:as_new_user()
        local function append(status)
          return migration.expect(status, series, source, target,
            "--duplicates", "last", "--if-exists", "append")
        end
        assert.same({ 3, 2, 0, 0, 1, true }, migration.counts(append(0).tables.t))
        append(0)
        migration.expect(0, support.series("t", "verify"), source, target, "--duplicates", "last")
        source:run "UPDATE t SET v = 30 WHERE v = 3"
        local replaces = rule == "override" and user == "an admin"
        assert.matches(replaces and "replace them" or "ts.dedup.rule",
          support.findings(append(replaces and 0 or 3), "rows-exist")[1].message)
        assert.same({ { "2" }, { replaces and "30" or "3" } },
          database:rows "SELECT v FROM t ORDER BY v LIMIT 10")
      end)
    end
  end
end)
