-- Runs each file in recipes/examples/, and looks at what it did to the target.
local command = require "spec.support.command"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local http_server = require "spec.support.http_server"
local migration = require "spec.support.migration"
local new_plant = require "spec.workflow.support"
local runs = require "spec.backends.runs.support"
local scratch = require "spec.support.scratch"

local FOLDER = require("luv").fs_realpath "recipes/examples" .. "/"
local covered = {}

---Describes the first of these files, which loads the others.
local function example(names, specs)
  names = data.join(names)
  covered = data.join(covered, names)
  describe("recipes/examples/" .. names[1], function() specs(FOLDER .. names[1]) end)
end

local function plant_with(sql)
  local plant = new_plant(nil, databases.sqlite())
  plant.source:run(sql)
  return plant
end

local function urls(plant)
  return { "--source", plant.source.url, "--target", plant.target.url }
end

example("working_hours.lua", function(path)
  it("copies at night, and by day only plans", function()
    local plant = new_plant()
    local function at(hour) plant.env.TZ = ("XXX%+d"):format(os.date("!*t").hour - hour) end
    at(12)
    assert.matches("between 8:00 and 18:00", plant:expect(3, path, urls(plant), "--yes"))
    plant:expect(0, "plan", path, urls(plant))
    assert.same({}, plant:tables())
    at(2)
    plant:expect(0, path, urls(plant), "--yes")
    assert.same({ "readings", "tmp_x" }, plant:tables())
  end)
end)

example("masking.lua", function(path)
  local PEOPLE = [[CREATE TABLE people (id INTEGER PRIMARY KEY, phone TEXT, id_card TEXT);
    INSERT INTO people VALUES (1, '13800138123', 'secret'), (2, NULL, 'secret');
    CREATE TABLE shops (id INTEGER PRIMARY KEY, phone INTEGER);
    INSERT INTO shops VALUES (1, 1055554321)]]
  local MASKED = { { "1", "****8123" }, { "2", false } }

  it("masks a column in every table that has it", function()
    local plant = plant_with(PEOPLE)
    plant:expect(0, path, urls(plant), "--yes")
    assert.same(MASKED, plant.target:rows "SELECT * FROM people")
    assert.same({ { "1", "****4321" } }, plant.target:rows "SELECT * FROM shops")
    plant:expect(0, "verify", path, urls(plant))
  end)

  it("masks it in a resumed run, and in a replay", function()
    local plant = plant_with(PEOPLE)
    plant:write("mine.lua", ([[return kdts.extend(%q, {
      hooks = { before_copy = function() assert(io.open "go") end },
      defaults = { row = function() if not io.open "fixed" then kdts.reject "no" end end } })]])
      :format(path))
    plant:expect(1, "mine.lua", urls(plant), "--yes")
    scratch.write(plant.folder .. "/go", "")
    plant:expect(4, "resume")
    scratch.write(plant.folder .. "/fixed", "")
    plant:expect(0, "replay", "--yes")
    assert.same(MASKED, plant.target:rows "SELECT * FROM people ORDER BY id")
  end)
end)

example("tags_by_name.lua", function(path)
  it("gives each column the role that its name says", function()
    local plant = new_plant(databases.kaiwudb "timeseries", databases.sqlite())
    plant.source:run [[CREATE TABLE r (site_label TEXT, pump_id INT, v REAL, seen_at DATETIME);
      INSERT INTO r VALUES ('north', 7, 0.5, '2024-01-01 00:00:00')]]
    plant:expect(0, path, urls(plant), "--yes")
    plant:write("s.lua", [[local roles = kdts.connect(TARGET):describe("r").roles
      print(roles.time, table.concat(roles.tags, ","), table.concat(roles.other_tags, ","))]])
    assert.equal("seen_at\tpump_id\tsite_label\n", plant:expect(0, "s.lua"))
    assert.same({ { "7", "north" } }, plant.target:rows "SELECT pump_id, site_label FROM r")
  end)
end)

example("load_verify_report.lua", function(path)
  it("leaves the rows and their report", function()
    local plant = new_plant()
    assert.matches("Complete and verified: see ok.html",
      plant:expect(0, path, urls(plant), "--page", "ok.html", "--yes"))
    assert.matches("readings", scratch.read(plant.folder .. "/ok.html"))
    assert.same({ { "2" } }, plant.target:rows "SELECT count(*) FROM readings")
  end)
end)

example("site_policy.lua", function(path)
  it("stops a stock recipe, and gives it a type", function()
    local plant = new_plant()
    plant.env.KDTSLUA_SITE = path
    assert.matches("tmp_x.id_card may not leave", plant:expect(3, "sqlite", urls(plant), "--yes"))
    assert.same({}, plant:tables())
    plant:expect(0, "sqlite", urls(plant), "--skip-tables", "tmp_x", "--yes")
    assert.same({ { "FLOAT4_BLOB" } },
      plant.target:rows "SELECT type FROM pragma_table_info('readings') WHERE name = 'load_pct'")
  end)
end)

example("url_scheme.lua", function(path)
  it("reads the server that its URL names", function()
    local server = http_server.start()
    finally(function() server:stop() end)
    server:script { { body = "2024-01-31T08:00:00Z 21.5\n2024-01-31T08:01:00Z -3\n" } }
    local plant = new_plant(databases.postgresql(),
      { url = ("logger://me:hunter2@%s:%d/boiler"):format(server.host, server.port) })
    assert.not_matches("hunter2", plant:expect(0, path, urls(plant), "--yes"))
    assert.same({ { "21.5" }, { "-3" } },
      plant.target:rows "SELECT value FROM readings ORDER BY at")
    local request = server:requests()[1]
    assert.same({ "/boiler", "Basic bWU6aHVudGVyMg==" },
      { request.target, request.headers.authorization })
  end)
end)

example({ "site/plant.lua", "site/site.lua" }, function(path)
  it("lays its groups over the site's rules", function()
    local plant = plant_with [[CREATE TABLE tmp_a (n INT);
      CREATE TABLE meter_1 (taken_at DATETIME, kwh INT);
      INSERT INTO meter_1 VALUES ('2024-01-01 00:00:00', 5);
      CREATE TABLE tbl_OilSensor (taken_at DATETIME, sensor_id INT, levelCm INT);
      INSERT INTO tbl_OilSensor VALUES ('2024-01-01 00:00:00', 1, 40)]]
    plant:expect(0, path, urls(plant), "--yes")
    assert.same({ "meters", "oil_sensor" }, plant:tables())
    assert.same({ { "40" } }, plant.target:rows "SELECT level_cm FROM oil_sensor")
  end)
end)

example("paged_api.lua", function(path)
  local server
  setup(function() server = http_server.start() end)
  teardown(function() server:stop() end)

  local function page(id, next_page)
    return ([[{"items": [{"id": %d, "at": "2024-01-31T08:00:0%dZ", "meter": "m1",
      "pulses": 9007199254740993, "kwh": 0.1, "remark": null}], "next_page": %s}]])
      :format(id, id, next_page)
  end

  local function start(status, second_page)
    local site, target = runs.site(), databases.sqlite()
    local first, last = { body = page(1, 2), times = 1 }, { body = page(2, "null"), times = 1 }
    -- A copy that was disturbed is compared with one more read.
    server:script { first, second_page, first, last, first, last }
    local words = { path, "--api", server.url, "--target", target.url, "--yes" }
    return site:expect(status, words), target, site
  end

  local BOTH = { { "1", "9007199254740993" }, { "2", "9007199254740993" } }

  it("copies every page, and starts again after a cut reply", function()
    local result, target = start(0, { body = page(2, "null"), cut = 20, times = 1 })
    assert.same({ 2, 2, 0, 0, 0, true }, migration.counts(result.tables.readings))
    assert.same(BOTH, target:rows "SELECT id, pulses FROM readings ORDER BY id")
    assert.equal("/readings?page=2", server:requests()[4].target)
  end)

  it("fails at a page that the server refuses, and can be resumed", function()
    local result, target, site = start(1, { status = 500, times = 1 })
    assert.matches("page 2 has the status 500", result.stderr)
    site:expect(0, { "resume" })
    assert.same(BOTH, target:rows "SELECT id, pulses FROM readings ORDER BY id")
  end)
end)

describe("recipes/examples/", function()
  it("has no file that is not run above", function()
    local found = {}
    for name in command.check { "find", FOLDER, "-type", "f", "-printf", "%P\n" }:gmatch "[^\n]+" do
      found[name] = true
    end
    assert.same(found, data.set(covered))
  end)
end)
