local Connections = require "kdts.engine.connections"
local compare = require "kdts.engine.verify.compare"
local databases = require "spec.support.databases"
local json = require("kdts.core").json
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"
local url = require "kdts.base.url"

describe("a comparison", function()
  local source = databases.mysql()
  source:run [[
    CREATE TABLE t (id INT PRIMARY KEY, a DOUBLE, b TEXT, c TEXT);
    INSERT INTO t SELECT seq, seq / 8, CONCAT('b', seq), CONCAT('c', seq) FROM seq_1_to_200000;
    CREATE TABLE keyless (n INT);
    INSERT INTO keyless VALUES (1), (1), (2), (3)]]

  it("names each differing key and column", function()
    local target, saved = databases.postgresql(), scratch.folder() .. "/plan.json"
    migration.expect(0, migration.recipe(migration.plan_dump(saved)), source, target)
    local plan = json.decode(scratch.read(saved))
    local job =
      { source = url.parse(source.url), target = url.parse(target.url), engine = "relational" }
    local function compared()
      local by_name = {}
      for number, each in pairs(compare.tables(Connections.new(job), plan, { {}, {} })) do
        by_name[plan.tables[number].name] = each
      end
      return by_name
    end
    local same = compared().t
    assert.same({ 200000, 200000, true, {} }, { same.read, same.found, same.verified, same.notes })

    target:run [[
      UPDATE t SET a = 1.0000000000000002 WHERE id = 8;
      UPDATE t SET b = c, c = b WHERE id = 9;
      UPDATE t SET id = 0 WHERE id = 150000;
      UPDATE keyless SET n = 2 WHERE n = 3]]
    local found = compared()
    assert.same({
      "1 row missing from the target:\nid=150000",
      "1 row only in the target:\nid=0",
      "2 rows changed:\nid=8: a is 1 on the source and 1.0000000000000002 on the target\n"
        .. "id=9: b is b9 on the source and c9 on the target; "
        .. "c is c9 on the source and b9 on the target",
    }, found.t.notes)
    assert.same({ "1 row missing from the target:\nn=3", "1 row only in the target:\nn=2" },
      found.keyless.notes)
    assert.same({ false, false }, { found.t.verified, found.keyless.verified })
  end)
end)
