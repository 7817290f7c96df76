local databases = require "spec.support.databases"
local new_plant = require "spec.workflow.support"

local REPAIR = { "verify", "recipe.lua", "--repair", "--confirm", "YES" }

describe("a row that shares its time and primary tag with a verified one", function()
  for _, words in ipairs { REPAIR, { "recipe.lua", "--catch-up", "--yes" } } do
    it("blocks " .. table.concat(words, " "), function()
      local plant = new_plant(databases.kaiwudb "timeseries", databases.sqlite())
      plant.source:run [[CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME, dev INT, v INT);
        INSERT INTO t VALUES (1, '2024-01-01 00:00:00', 1, 10)]]
      plant:recipe 'engine = "timeseries", defaults = { time = "at", primary_tags = { "dev" } }'
      plant:expect(0, "recipe.lua", "--yes")
      plant.source:run "INSERT INTO t VALUES (2, '2024-01-01 00:00:00', 1, 20)"
      assert.matches("would overwrite each other", plant:expect(3, words))
      assert.same({ { "10" } }, plant.target:rows "SELECT v FROM t")
    end)
  end
end)

describe("a repair", function()
  local function loaded(system, fields)
    local plant = new_plant(databases[system] "relational", databases.sqlite())
    plant.source:run [[CREATE TABLE p (id INTEGER PRIMARY KEY, code INT, boss INT);
      INSERT INTO p VALUES (1, 10, NULL), (2, 20, NULL), (3, 30, NULL)]]
    plant:recipe(fields or "")
    plant:expect(0, "recipe.lua", "--yes")
    return plant
  end

  for _, system in ipairs { "postgresql", "kaiwudb" } do
    for _, action in ipairs { "CASCADE", "SET NULL" } do
      it(("sets off no ON DELETE %s, on %s"):format(action, system), function()
        local plant = loaded(system)
        plant.target:run(([[CREATE TABLE "their c" (id INT8 PRIMARY KEY,
          "p id" INT8 REFERENCES p (id) ON DELETE %s)]]):format(action))
        plant.target:run 'INSERT INTO "their c" VALUES (1, 2), (2, 2)'
        plant.source:run "DELETE FROM p WHERE id > 1"
        assert.matches('1 deleted.*rows of "their c"', plant:expect(4, REPAIR))
        assert.same({ { "1" }, { "2" } }, plant.target:rows "SELECT id FROM p ORDER BY 1")
        assert.same({ { "2" } }, plant.target:rows 'SELECT count("p id") FROM "their c"')
      end)
    end

    it("deletes rows that refer only to each other, and spares one that stays, on " .. system,
      function()
      local plant = loaded(system)
      plant.target:run "CREATE INDEX ON p (boss)"
      plant.target:run "ALTER TABLE p ADD FOREIGN KEY (boss) REFERENCES p (id) ON DELETE CASCADE"
      plant.target:run [[INSERT INTO p VALUES (4, 0, NULL); INSERT INTO p VALUES (5, 0, 4);
        INSERT INTO p VALUES (6, 0, 5); UPDATE p SET boss = 6 WHERE id = 1]]
      assert.matches("0 added, 1 overwritten, 3 deleted", plant:expect(0, REPAIR))
    end)

    it("is blocked if an overwrite could cascade, on " .. system, function()
      local plant = loaded(system)
      plant.target:run "CREATE UNIQUE INDEX codes ON p (code)"
      plant.target:run "CREATE TABLE c (code INT8 REFERENCES p (code) ON UPDATE CASCADE)"
      plant.target:run "INSERT INTO c VALUES (10)"
      plant.source:run "UPDATE p SET code = 11 WHERE id = 1"
      assert.matches("could also change rows of", plant:expect(3, REPAIR))
      assert.same({ { "10" } }, plant.target:rows "SELECT * FROM c")
    end)
  end

  it("changes no more rows than it showed, if the source changes meanwhile", function()
    local plant = loaded("sqlite", [[hooks = { before_copy = function(context)
      if context.plan.write == "sync" then
        os.execute(("sqlite3 %s 'UPDATE p SET code = 0; INSERT INTO p (id) VALUES (9)'")
          :format(SOURCE:sub(8)))
      end
    end }]])
    plant.source:run "UPDATE p SET code = 0 WHERE id = 1"
    assert.matches("0 to add, 1 to overwrite", plant:expect(4, REPAIR))
    assert.same({ { "0" }, { "20" }, { "30" } }, plant.target:rows "SELECT code FROM p ORDER BY id")
  end)
end)
