local databases = require "spec.support.databases"
local new_plant = require "spec.workflow.support"
local scratch = require "spec.support.scratch"
local serve = require "spec.support.serve"

local TABLES = [[
  CREATE TABLE p (id INT PRIMARY KEY, at DATETIME NOT NULL, load_pct DOUBLE, v INT);
  CREATE TABLE c (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES p (id));
  CREATE TABLE tmp_x (id INT PRIMARY KEY);
  INSERT INTO p VALUES (1, '2024-01-01', 0.5, 1)]]

local SITE = [[return { gates = { function(plan)
  for _, t in ipairs(plan.tables) do
    if t.name == "tmp_x" then return false, "no scratch tables" end
    if plan.mode == "data" and io.open(%q) then return false, "closed" end
  end
end } }]]

describe("through KDTS", function()
  local server, closed
  setup(function()
    closed = scratch.folder() .. "/closed"
    server = serve.start({},
      { env = { KDTSLUA_SITE = scratch.file("site.lua", SITE:format(closed)) } })
  end)
  teardown(function() server.stop() end)

  local function open(engine, fields)
    local plant = new_plant(databases.kaiwudb(engine), databases.mysql())
    plant.source:run(TABLES)
    plant:recipe(("via = 'kdts', kdts = { url = %q }, engine = %q, %s"):format(server.url, engine,
      fields))
    return plant
  end

  it("a recipe has its workflow, gates and rules", function()
    local plant = open("timeseries", [[
      gates = { function() return not io.open "stop", "stopped by a gate" end },
      rules = {
        type = function(column) if column.name:find "_pct$" then return "FLOAT4" end end,
        tags = function(t) return { time = "at", primary_tags = { t.primary_key[1] } } end,
      },
      workflow = function(m)
        for _, t in ipairs(m:discover().tables) do
          if t.name ~= "p" then m:skip(t.name) end
        end
        local run = m:gate(m:plan())
        run:copy()
        return run:verify()
      end]])
    scratch.write(plant.folder .. "/stop", "")
    assert.matches("stopped by a gate", plant:expect(3, "recipe.lua", "--yes"))
    os.remove(plant.folder .. "/stop")
    assert.matches("Plan via kdts.*Done and verified", plant:expect(0, "recipe.lua", "--yes"))
    assert.same({ { "p", "TIME SERIES TABLE" } }, plant.target:rows "SHOW TABLES")
    assert.same({ { "id", "t" } },
      plant.target:rows 'SELECT "tag", is_primary FROM [SHOW TAGS FROM p]')
    assert.equal("FLOAT4", plant.target:rows("SHOW COLUMNS FROM p")[2][2])
  end)

  it("the site's gates stand before the DDL that serve is sent", function()
    local plant = open("relational", 'tables = { "tmp_x" }')
    assert.matches("no scratch tables", plant:expect(1, "recipe.lua", "--yes"))
    assert.same({}, plant.target:rows "SHOW TABLES")
  end)

  for engine, tables in pairs {
    relational = 'tables = { "p", "c" }',
    timeseries = 'tables = { p = { time = "at", primary_tags = { "id" } } }',
  } do
    it("a job that fails leaves the old " .. engine .. " table, and resume replaces it", function()
      local plant = open(engine, tables .. ', if_exists = "replace"')
      plant:expect(0, "recipe.lua", "--yes")
      plant.source:run "UPDATE p SET v = 2"
      scratch.write(closed, "")
      finally(function() os.remove(closed) end)
      assert.matches("closed", plant:expect(1, "recipe.lua", "--yes"))
      assert.same({ { "1" } }, plant.target:rows "SELECT v FROM p")
      os.remove(closed)
      plant:expect(0, "resume")
      assert.same({ { "2" } }, plant.target:rows "SELECT v FROM p")
      assert.equal(engine == "relational" and 2 or 1, #plant.target:rows "SHOW TABLES")
      if engine == "relational" then
        plant.target:run "INSERT INTO c VALUES (1, 1)"
        assert.has_error(function() plant.target:run "INSERT INTO c VALUES (2, 99)" end)
      end
    end)
  end
end)
