local databases = require "spec.support.databases"
local kdts_mock = require "spec.support.kdts_mock"
local new_plant = require "spec.workflow.support"

local REPLACE = 'kdts.run("sqlite", { source = SOURCE, target = TARGET, yes = true, '
  .. 'if_exists = "replace", dry_run = false })'
local READING = {
  { "plan", "s.lua" }, { "check", "s.lua" }, { "doctor", "s.lua" }, { "verify", "s.lua" },
  { "inspect", "s.lua", "-o", "i.json" }, { "s.lua", "--dry-run" }, { "s.lua", "--help" },
  { "verify", "s.lua", "--repair", "--confirm", "YES" },
}

describe("a command that promises not to write", function()
  local function with_old_rows()
    local plant = new_plant()
    plant.target:run [[CREATE TABLE tmp_x (id INTEGER, id_card TEXT);
      INSERT INTO tmp_x VALUES (7, 'old')]]
    return plant
  end

  local function assert_untouched(plant, words)
    assert.same({ "tmp_x" }, plant:tables(), table.concat(words, " "))
    assert.same({ { "7", "old" } }, plant.target:rows "SELECT * FROM tmp_x")
  end

  for name, script in pairs {
    ["a migration"] = REPLACE,
    ["a migration after it declared options"] = "kdts.options { x = {} }\n" .. REPLACE,
    ["a repair"] = 'kdts.repair("sqlite", { source = SOURCE, target = TARGET, confirm = "YES" })',
    ["the target's own module"] = [[
      local url, targets = require "kdts.base.url", require "kdts.connectors.targets"
      targets.open(url.parse(TARGET), "relational"):execute "DELETE FROM tmp_x"]],
  } do
    it("keeps the promise if its script calls " .. name, function()
      local plant = with_old_rows()
      plant:write("s.lua", script)
      for _, words in ipairs(READING) do
        plant:start(words):wait()
        assert_untouched(plant, words)
      end
      plant:expect(0, "s.lua")
      assert.not_same({ { "7", "old" } }, plant.target:rows "SELECT * FROM tmp_x")
    end)
  end

  it("keeps it if a hook or a workflow runs a migration, or catches the gate", function()
    local plant = with_old_rows()
    plant:write("s.lua", ([[return kdts.migration { source = SOURCE, target = TARGET,
      if_exists = "replace", hooks = { after_plan = function() %s end },
      workflow = function(m)
        local _, run = pcall(m.gate, m, m:plan())
        pcall(function() run:copy() end)
        %s
      end }]]):format(REPLACE, REPLACE))
    for index = 1, #READING - 1 do
      plant:start(READING[index]):wait()
      assert_untouched(plant, READING[index])
    end
  end)

  it("shows the script's plan, with that plan's exit code", function()
    local plant = with_old_rows()
    plant:write("s.lua", REPLACE)
    assert.matches("only the plan", plant:expect(0, "plan", "s.lua"))
    assert.matches("differ in 2 of 2", plant:expect(4, "verify", "s.lua"))
    assert.matches("--if-exists", plant:expect(0, "s.lua", "--help"), 1, true)
  end)

  it("sends KDTS nothing that starts or changes anything", function()
    local plant, kdts = new_plant(), kdts_mock.start {}
    plant.env = kdts:environment()
    for _, call in ipairs { 'execute { "a.json" }', 'execute_ddl({}, {})',
      'control("a", "KILL")' } do
      plant:write("s.lua", "kdts.client.new():" .. call)
      assert.matches("kdtslua plan writes nothing", plant:expect(3, "plan", "s.lua"))
    end
    assert.same({}, kdts:requests())
  end)
end)

describe("a script that runs a migration itself", function()
  it("keeps an -h of its own", function()
    local plant = new_plant()
    plant:write("s.lua", REPLACE)
    plant:expect(0, "s.lua", "-h", "db1")
    assert.same({ "readings", "tmp_x" }, plant:tables())
  end)

  it("does not run it again when it is loaded to resume another", function()
    local plant = new_plant()
    plant:write("s.lua", REPLACE .. [[
      return kdts.migration { source = SOURCE, target = TARGET, tables = { tmp_x = "second" },
        hooks = { before_copy = function() assert(io.open "s.lua" and os.getenv "GO") end } }]])
    plant:expect(1, "s.lua", "--yes")
    plant.target:run "UPDATE tmp_x SET id_card = 'kept'"
    plant.env.GO = "1"
    plant:expect(0, "resume")
    assert.same({ { "kept" } }, plant.target:rows "SELECT id_card FROM tmp_x")
  end)
end)

describe("--target", function()
  it("beats the one that a script gives kdts.run", function()
    for _, head in ipairs { "", "kdts.options { x = {} }\n" } do
      local plant, other = new_plant(), databases.sqlite()
      plant:write("s.lua", head .. REPLACE)
      plant:expect(0, "s.lua", "--target", other.url)
      assert.same({}, plant:tables())
      assert.same({ { "2" } }, other:rows "SELECT count(*) FROM readings")
    end
  end)
end)
