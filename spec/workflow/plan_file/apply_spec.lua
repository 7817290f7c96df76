local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local json = require("kdts.core").json
local lfs = require "lfs"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"
local support = require "spec.backends.runs.support"

local SCHEMA = [[
  CREATE TABLE sites (id INT PRIMARY KEY AUTO_INCREMENT, name VARCHAR(20));
  CREATE TABLE readings (id INT PRIMARY KEY, at DATETIME NOT NULL, site INT NOT NULL, temp DOUBLE,
    note VARCHAR(20), CONSTRAINT by_site FOREIGN KEY (site) REFERENCES sites (id));
  INSERT INTO sites VALUES (1, 'north');
  INSERT INTO readings VALUES (1, '2024-01-01', 1, 1.5, 'a'), (2, '2024-01-02', 1, 2.5, 'long')]]

local function has(text, part) assert.matches(part, (text:gsub("%s+", " ")), 1, true) end

local function entry(items, from)
  for index, item in ipairs(items) do
    if item.from == from then return item, index end
  end
end

local function drop(items, from) table.remove(items, select(2, entry(items, from))) end

local function edit(path, change)
  local saved = json.decode(scratch.read(path))
  change(saved, (entry(saved.tables, "readings")))
  return scratch.file("edited.json", json.encode(saved, true))
end

local function new_source()
  local source = databases.mysql()
  source:run(SCHEMA)
  return source
end

describe("a saved plan", function()
  local source, site = new_source(), support.site()

  local function plan(recipe, from, target, ...)
    local path = scratch.folder() .. "/plan.json"
    site:expect(0,
      { "plan", recipe, "--source", from.url, "--target", target.url, "-o", path, ... })
    return path
  end

  it("can be read only by its owner", function()
    local path = plan("mysql", source, databases.sqlite())
    assert.equal("rw-------", require("lfs").attributes(path, "permissions"))
  end)

  it("is the same each time, has no password, and gives each column a line", function()
    local user, target = source:as_new_user "hunter22", databases.sqlite()
    local text = scratch.read(plan("mysql", user, target))
    assert.equal(text, scratch.read(plan("mysql", user, target)))
    assert.not_matches("hunter22", text)
    assert.matches('\n +{"from": "temp", "name": "temp", "type": "FLOAT8"},\n', text)
  end)

  it("is applied as edited, here or elsewhere", function()
    local target, rehearsal = databases.postgresql(), databases.sqlite()
    local recipe = migration.recipe 'defaults = { where = "id > 5" }'
    local path = edit(plan(recipe, source, target), function(saved, readings)
      drop(saved.tables, "sites")
      drop(readings.columns, "at")
      readings.name, readings.where = "log", "id = 2"
      entry(readings.columns, "note").name = "remark"
      entry(readings.columns, "temp").type = "decimal(6,2)"
    end)
    has(site:expect(0, { "apply", path, "--dry-run", "-o", path }).stderr,
      "breaks the foreign key by_site")
    has(scratch.read(path), 'CREATE TABLE public.\\"log\\"')
    site:expect(0, { "apply", path, "--target", rehearsal.url, "--yes" })
    assert.same({ { "long" } }, rehearsal:rows "SELECT remark FROM log")
    assert.is_true(site:expect(0, { "apply", path, "--yes" }).tables.log.verified)
    assert.same({ { "2", "1", "2.50", "long" } }, target:rows "SELECT * FROM log")
    has(site:expect(3, { "apply", path, "--yes" }).stderr, "the table exists")

    local whole = edit(path, function(_, readings) readings.name, readings.where = "whole", nil end)
    assert.equal(2, site:expect(0, { "apply", whole, "--yes" }).tables.whole.written)
    local retyped = edit(path, function(_, readings) readings.columns[1].type = "INT8" end)
    has(site:expect(3, { "apply", retyped, "--yes", "--if-exists", "append" }).stderr,
      "not the chosen INT8")
  end)

  it("is blocked if its unchanged recipe now chooses other rows", function()
    local recipe = migration.recipe 'defaults = { where = os.getenv "ROWS" or "id = 1" }'
    local path = plan(recipe, source, databases.sqlite())
    has(site:expect(3, { "apply", path, "--yes" }, { env = { ROWS = "id = 2" } }).stderr,
      "where is id = 1 in the saved plan, and would be id = 2")
  end)

  it("of a catch-up is not taken for a whole copy", function()
    local recipe = migration.recipe 'tables = { readings = { cursor = "at" } }'
    local target = databases.sqlite()
    migration.expect(0, recipe, source, target)
    local stopped =
      site:expect(3, { recipe, "--source", source.url, "--target", target.url, "--catch-up" })
    local path = stopped.document.error.hint:match "saved in (%S+)"
    has(site:expect(2, { "apply", path, "--yes" }).stderr, "is of a catch-up")
  end)

  it("is checked, caught up and verified with its edits", function()
    local live, target = new_source(), databases.sqlite()
    local recipe =
      migration.recipe 'tables = { sites = { cursor = false }, readings = { cursor = "id" } }'
    local path = edit(plan(recipe, live, target), function(_, readings)
      readings.name, readings.where = "log", "id > 1"
      entry(readings.columns, "temp").type = "DECIMAL(6,2)"
    end)
    assert.equal(1, site:expect(0, { "check", path }).tables.log.read)
    site:expect(0, { "apply", path, "--yes" })
    live:run "INSERT INTO readings VALUES (3, '2024-01-03', 1, 3.5, 'new')"
    site:expect(4, { "verify", path })
    assert.equal(1, site:expect(0, { "apply", path, "--catch-up", "--yes" }).tables.log.new)
    assert.is_true(site:expect(0, { "verify", path }).tables.log.verified)
    has(site:expect(2, { "verify", path, "--table", "sites" }).stderr, "with a saved plan")
    has(site:expect(2, { path }).stderr, "A saved plan is for apply")
    live:run "ALTER TABLE readings ADD more INT"
    has(site:expect(3, { "verify", path }).stderr, "schema has changed")
  end)

  it("runs no changed recipe or module, in apply or resume", function()
    local recipe = migration.recipe 'defaults = require "site", pre_sql = { "SELECT nothing" }'
    local module, trace = recipe:gsub("[^/]+$", "site.lua"), scratch.folder() .. "/ran"
    scratch.write(module, "return {}")
    local path = plan(recipe, source, databases.sqlite())
    local stopped = site:expect(1, { "apply", path, "--yes" }).document.run
    for _, file in ipairs { recipe, module } do
      local before = scratch.read(file)
      scratch.write(file, ("io.open(%q, 'w'):close()\n"):format(trace) .. before)
      has(site:expect(2, { "apply", path, "--yes" }).stderr, "has changed since")
      has(site:expect(2, { "resume", stopped }).stderr, "has changed since")
      assert.is_nil(lfs.attributes(trace))
      scratch.write(file, before)
    end
  end)

  it("keeps the roles that the command line gave, and takes others", function()
    local target = databases.sqlite()
    local path = plan("mysql_to_ts", source, target, "--table", "readings", "--time", "at",
      "--primary-tags", "site")
    has(site:expect(0, { "apply", path, "--dry-run" }).stderr, "INT4 NOT NULL primary tag")
    local function with_role(from, role)
      return edit(path, function(_, readings) entry(readings.columns, from).role = role end)
    end
    has(site:expect(3, { "apply", with_role("note", "tag"), "--yes" }).stderr, "note")
    site:expect(2, { "apply", with_role("id", "time"), "--yes" })
    site:expect(2, { "apply", with_role("at", "value"), "--yes" })
    site:expect(0, { "apply", with_role("id", "primary_tag"), "--yes" })
  end)

  it("is resumed and replayed with its edits and its recipe's functions", function()
    local target, flag = databases.sqlite(), scratch.folder() .. "/go"
    local recipe = migration.recipe(([[
      tables = { readings = { columns = { note = { lua = string.upper } } } },
      hooks = { before_copy = function() assert(io.open(%q)) end }]]):format(flag))
    local path = edit(plan(recipe, source, target), function(_, readings)
      local note = entry(readings.columns, "note")
      readings.name, note.name, note.type = "log", "remark", "VARCHAR(2)"
    end)
    site:expect(1, { "apply", path, "--yes" })
    scratch.write(flag, "")
    local rejects = site:expect(4, { "resume" }).tables.log.reject_file
    scratch.write(rejects, (scratch.read(rejects):gsub('"long"', '"ok"'):gsub('"LONG"', '"OK"')))
    site:expect(0, { "replay", "--yes" })
    assert.same({ { "A" }, { "OK" } }, target:rows "SELECT remark FROM log ORDER BY id")
  end)

  it("is saved when it is not confirmed, and then applies", function()
    local target = databases.sqlite()
    local stopped = site:expect(3, { "mysql", "--source", source.url, "--target", target.url })
    site:expect(0, { "apply", stopped.document.error.hint:match "saved in (%S+)", "--yes" })
    assert.same({ { "north" } }, target:rows "SELECT name FROM sites")
  end)

  it("refuses what it cannot obey, by its place", function()
    local target, recipe = databases.sqlite(), migration.recipe ""
    local path = plan(recipe, source, target)
    for message, change in pairs {
      ['table "readings": sql was edited'] = function(_, t) t.sql[1] = "DROP TABLE x" end,
      ['table "readings": findings was'] = function(_, t) t.findings = nil end,
      ["source_schema was edited"] = function(saved) saved.source_schema.sites = nil end,
      ["recipe was edited"] = function(saved) saved.recipe.path = "other.lua" end,
      ["wehre is not a known key"] = function(_, t) t.wehre = "id = 1" end,
      ["settings.mode must be"] = function(saved) saved.settings.mode = "all" end,
      ['column "x" was not planned'] = function(_, t) t.columns[1].from = "x" end,
      ["was moved"] = function(_, t) table.insert(t.columns, table.remove(t.columns, 1)) end,
      ['table "readings" is there twice'] = function(saved, t) table.insert(saved.tables, t) end,
      ["NOSUCH"] = function(_, t) t.columns[4].type = "NOSUCH" end,
      ["has format 3"] = function(saved) saved.format = 3 end,
    } do
      has(site:expect(2, { "apply", edit(path, change), "--yes" }).stderr, message)
    end
    local twice = scratch.read(path):gsub('"where": null', '"where": "id = 1", %0')
    has(site:expect(2, { "apply", scratch.file("p.json", twice) }).stderr, '"where" is given twice')
    has(site:expect(2, { "apply", recipe }).stderr, "is not a plan")
    local elsewhere = { env = { KDTSLUA_TARGET = databases.sqlite().url } }
    has(site:expect(2, { "apply", path, "--yes" }, elsewhere).stderr, "is not the plan's target")
    scratch.write(recipe, scratch.read(recipe) .. "-- later\n")
    has(site:expect(2, { "apply", path, "--yes" }).stderr, "has changed since")
    assert.is_nil(lfs.attributes(target.path))
  end)

  it("names each change of the source's schema, and takes new rows for none", function()
    local live = new_source()
    live:run "CREATE TABLE old (n INT); CREATE VIEW names AS SELECT name FROM sites"
    local path = plan("mysql", live, databases.sqlite(), "--views")
    live:run "INSERT INTO sites (name) VALUES ('south')"
    has(site:expect(0, { "apply", path, "--dry-run" }).stderr, "CREATE VIEW")
    live:run [[RENAME TABLE old TO fresh;
      ALTER TABLE readings DROP note, MODIFY temp FLOAT, ADD INDEX by_time (at)]]
    assert.equal(table.concat({
      "old: the table is gone",
      "fresh: the table is new",
      "readings: column note is gone",
      "readings: column temp was double, and is float",
      "readings: index by_time is new: (at)",
    }, "\n  "), site:expect(3, { "apply", path, "--yes" }).document.error.message:match "\n  (.*)")
  end)

  it("keeps the shards and patterns that it was made with", function()
    local live, target = databases.mysql(), databases.sqlite()
    for _, name in ipairs { "log_1", "log_2", "log_3", "other" } do
      live:run((("CREATE TABLE @ (id INT PRIMARY KEY); INSERT INTO @ VALUES (1)"):gsub("@", name)))
    end
    local recipe =
      migration.recipe 'groups = { { match = "log_*", into = "log", shard_tag = "part" } }'
    local path = plan(recipe, live, target, "--include", "log_*", "--exclude", "log_3")
    site:expect(0, { "apply", path, "--dry-run", "-o", path })
    assert.equal(2, site:expect(0, { "apply", path, "--yes" }).tables.log.written)
    local seen = scratch.folder() .. "/seen.json"
    site:expect(0, { "inspect", recipe, "--source", live.url, "-o", seen })
    site:expect(0, { "plan", recipe, "--inspection", seen, "--target", target.url })
    has(site:expect(2, { "plan", "mysql", "--inspection", seen, "--target", target.url }).stderr,
      "merges other shards")
    live:run "CREATE TABLE log_4 LIKE log_1"
    has(site:expect(3, { "apply", path, "--yes" }).stderr, "log: shard log_4 is new")
  end)

  it("is made offline from an inspection, and checked when it is applied", function()
    local live, target, folder = new_source(), databases.sqlite(), scratch.folder()
    local seen, path = folder .. "/seen.json", folder .. "/plan.json"
    local recipe =
      migration.recipe 'tables = { readings = { columns = { f = { sql = "temp * 2" } } } }'
    local function offline(status, ...)
      return site:expect(status, { "plan", recipe, "--inspection", seen, ... }).stderr
    end
    site:expect(0, { "inspect", "--source", live.url, "-o", seen })
    assert.not_matches("north", scratch.read(seen))
    has(offline(2, "--target", target.url), 'the type of the SQL for "f"')
    site:expect(0, { "inspect", recipe, "--source", live.url, "-o", seen })
    has(offline(2, "--target", target.url, "--source", source.url), "it is of " .. live.url)
    live:run "RENAME TABLE readings TO away"
    has(offline(0, "--target", target.url, "-o", path), "left for apply to check")
    live:run "RENAME TABLE away TO readings"
    site:expect(0, { "apply", path, "--yes" })
    assert.same({ { "5" } }, target:rows "SELECT CAST(max(f) AS INT) FROM readings")
  end)

  it("is applied through KDTS", function()
    local far, path = support.kdts_site(2), scratch.folder() .. "/plan.json"
    finally(function() far.kdts:stop() end)
    far:expect(0, data.join("plan", far.migrate, "-o", path))
    path = edit(path, function(saved) drop(saved.tables, "t01") end)
    assert.equal("kdts", far:expect(5, { "apply", path, "--yes" }).document.via)
    assert.same({ t02 = 1 }, far:starts())
  end)
end)
