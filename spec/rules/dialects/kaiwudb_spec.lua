local databases = require "spec.support.databases"
local dialects = require "kdts.rules.dialects"
local plans = require "spec.rules.dialects.plans"

local series = dialects.get("kaiwudb", "timeseries")
local relational = dialects.get("kaiwudb", "relational")

describe("KaiwuDB's DDL", function()
  it("spells a time-series table with its clauses in the server's order", function()
    local ddl, left = plans.ddl(series, plans.series "timestamp(6)")
    assert.same({ [[
CREATE TABLE "meter" (
  "ts" TIMESTAMPTZ(6) NOT NULL,
  "tries" INT2 DEFAULT 3
) TAGS (
  "device" VARCHAR(16) NOT NULL,
  "site" NCHAR(8) COMMENT 'where'
) PRIMARY TAGS ("device") RETENTIONS 52w COMMENT = 'it''s 液位']] }, ddl.create)
    assert.same({}, left)
  end)

  it("spells a database", function()
    assert.same(
      { 'CREATE TS DATABASE IF NOT EXISTS "a""b" RETENTIONS 90d PARTITION INTERVAL 2w' },
      series.database_ddl('a"b', { retention = "90 days", partition_interval = "2w" })
    )
    assert.same({ 'CREATE DATABASE IF NOT EXISTS "d"' }, relational.database_ddl("d", {}))
  end)

  it("indexes a foreign key's columns first, unless an index starts with them", function()
    local ddl = plans.ddl(relational, {
      name = "t",
      primary_key = { "a", "b" },
      columns = { plans.column("a", "INT4"), plans.column("b", "INT4") },
      foreign_keys = {
        plans.foreign_key("to_a", "a", "p", "id"),
        plans.foreign_key("to_b", "b", "p", "id"),
      },
    })
    assert.equal(1, #ddl.finish)
    assert.matches('^CREATE INDEX .* ON "t" %("b"%)$', ddl.finish[1])
    assert.equal(2, #ddl.link)
  end)

  it("escapes text only for a zero byte", function()
    assert.equal([['a\''b']], series.quote_text [[a\'b]])
    assert.equal([[e'a\\\'\x00']], series.quote_text "a\\'\0")
  end)
end)

describe("KaiwuDB, or its mock,", function()
  ---Makes the table, and then replaces it.
  local function run(database, dialect, plan)
    for _, staging in ipairs { false, "staging" } do
      plan.staging = staging
      local ddl = plans.ddl(dialect, plan)
      for _, step in ipairs { "drop", "create", "swap", "finish", "link" } do
        for _, statement in ipairs(ddl[step]) do database:run(statement) end
      end
    end
  end

  it("takes a time-series table", function()
    local database = databases.kaiwudb "timeseries"
    run(database, series, plans.series "TIMESTAMPTZ(6)")
    assert.same(
      { { "device", "VARCHAR(16)", "t", "f" }, { "site", "NCHAR(8)", "f", "t" } },
      database:rows "SHOW TAGS FROM meter"
    )
  end)

  it("takes a relational table, and numbers its next row", function()
    local database = databases.kaiwudb "relational"
    run(database, relational, {
      name = 'Work "Orders".1',
      comment = "it's 订单",
      primary_key = { "id" },
      columns = {
        plans.column("id", "DECIMAL(20,0)", { nullable = false, next_serial = "9" }),
        plans.column("parent", "DECIMAL(20,0)", { comment = "above" }),
        plans.column("tries", "INT2", plans.default "-3"),
        plans.column("made", "TIMESTAMP(3)", { default = { original = "now()", now = true } }),
      },
      checks = { { name = "few", expression = { { column = "tries" }, " < 5" } } },
      foreign_keys = { plans.foreign_key("up", "parent", 'Work "Orders".1', "id") },
    })
    local name = relational.table_name 'Work "Orders".1'
    database:run(("INSERT INTO %s (parent) VALUES (NULL)"):format(name))
    assert.same({ { "9", "-3" } }, database:rows("SELECT id, tries FROM " .. name))
  end)
end)
