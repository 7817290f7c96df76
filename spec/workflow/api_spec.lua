local databases = require "spec.support.databases"
local new_plant = require "spec.workflow.support"

describe("a script", function()
  it("plans, checks, runs, verifies, repairs and reports", function()
    local plant = new_plant()
    plant:write("s.lua", [[
      local m = kdts.migration { source = SOURCE, target = TARGET }
      local plan = kdts.plan(m)
      print("GOT", plan.status, #plan.plan.tables, kdts.check(m).status, #kdts.runs())
      local result = kdts.run(m, { yes = true })
      print("GOT", result.exit_code, kdts.status(result.run).status, kdts.report().verdict)
      os.execute(("sqlite3 %s 'DELETE FROM tmp_x'"):format(TARGET:sub(8)))
      print("GOT", kdts.verify(m).exit_code, kdts.repair(m, { yes = true }).exit_code)]])
    assert.matches("GOT\tplanned\t2\tdone\t0\n.*GOT\t0\tdone\tComplete and verified\n.*GOT\t4\t0\n",
      plant:expect(0, "s.lua"))
    assert.same({ { "1", "secret" } }, plant.target:rows "SELECT * FROM tmp_x")
  end)

  it("keeps one recipe's rules and modules out of the next", function()
    local plant = new_plant()
    plant:write("mine.lua", 'require("kdts.rules.defaults").relational.text = "VARCHAR(9)"')
    plant:write("a.lua",
      'require "mine"; return kdts.migration { source = SOURCE, target = TARGET }')
    plant:recipe ""
    plant:write("s.lua", [[
      for _, name in ipairs { "a.lua", "recipe.lua", "a.lua" } do
        print("GOT " .. kdts.plan(name, { table = "tmp_x" }).plan.tables[1].columns[2].type)
      end]])
    assert.matches("GOT VARCHAR%(9%).*GOT TEXT.*GOT VARCHAR%(9%)", plant:expect(0, "s.lua"))
  end)

  for _, system in ipairs { "sqlite", "mysql", "postgresql" } do
    it("lists, describes and queries " .. system .. ", and cannot change it", function()
      local source = databases[system]()
      source:run [[CREATE TABLE t (id BIGINT PRIMARY KEY, note VARCHAR(9));
        INSERT INTO t VALUES (9007199254740993, 'a'), (2, NULL)]]
      local plant = new_plant(nil, source)
      plant:write("s.lua", [[
        local db = kdts.connect(SOURCE)
        local t = db:describe "t"
        print(db:tables()[1].name, t.primary_key[1], t.columns[2].name)
        for row in db:rows("t", "id > 2") do print(row.id, row.note) end
        for _ in db:rows "t" do break end
        local rows = db:query "SELECT count(*) AS n, max(id) AS top FROM t"
        print(#rows, rows[1].n, rows[1].top)
        print((pcall(db.query, db, "DELETE FROM t")),
          (pcall(db.query, db, "SELECT 1; DELETE FROM t")))
        db:describe "tt"]])
      assert.matches("^t\tid\tnote\n9007199254740993\ta\n1\t2\t9007199254740993\nfalse\tfalse\n"
        .. '.*no table "tt"', plant:expect(2, "s.lua"))
      assert.same({ { "2" } }, source:rows "SELECT count(*) FROM t")
    end)
  end

  it("cannot write through a function that a query calls", function()
    local source = databases.postgresql()
    source:run [[CREATE TABLE t AS SELECT 1 AS n;
      CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM t RETURNING n' LANGUAGE sql]]
    local plant = new_plant(nil, source)
    plant:write("s.lua", 'kdts.connect(SOURCE):query "SELECT wipe() AS n"')
    assert.matches("read%-only", plant:start("s.lua"):wait().stderr)
    assert.same({ { "1" } }, source:rows "SELECT * FROM t")
  end)
end)
