local dialects = require "kdts.dialects"
local plans = require "spec.dialects.plans"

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
