local databases = require "spec.support.databases"
local migration = require "spec.support.migration"

describe("a copy", function()
  local source = databases.mysql()
  source:run [[CREATE TABLE t (id INT PRIMARY KEY, body TEXT)
    SELECT seq AS id, REPEAT('x', 1000) AS body FROM seq_1_to_600]]

  for option, rate in pairs { rows = "1000", bytes = "1000000" } do
    it("keeps to a rate in " .. option .. ", also with several workers", function()
      local document = migration.expect(0, migration.recipe "chunk_rows = 100, jobs = 2", source,
        databases.postgresql(), ("--max-%s-per-second"):format(option), rate).document
      assert.equal(600, document.tables[1].written)
      assert.is_true(document.step_seconds.copy >= 0.59, document.step_seconds.copy)
    end)
  end

  local function bottleneck(fields)
    local result = migration.expect(0, migration.recipe(fields), source, databases.postgresql())
    return result.document.bottleneck.party, result.stderr:match "the bottleneck was ([%a ]+) %("
  end

  it("names its bottleneck", function()
    assert.same({ "throttle", "the throttle" }, { bottleneck "max_rows_per_second = 600" })
    assert.same({ "source", "the source" },
      { bottleneck 'defaults = { columns = { pause = { sql = "SLEEP(id = 1)" } } }' })
    assert.same({ "target", "the target" }, { bottleneck [=[pre_sql =
      [[ALTER TABLE t ADD CHECK (id > 1 OR pg_sleep(1)::text = '')]]]=] })
  end)
end)
