-- Puts a fixture of spec/fixtures/format_1 back as the release left it: a working folder with
-- plant.db, copy.db, the recipe and the state folder.
local assert = require "luassert"
local command = require "spec.support.command"
local databases = require "spec.support.databases"
local hash = require("kdts.core").system.hash
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"
local uv = require "luv"

local support = {}

support.FIXTURES = "spec/fixtures/format_1/"

local Site = {}
Site.__index = Site

local function sqlite_at(path)
  local database = databases.sqlite()
  database.path, database.name, database.url = path, path, "sqlite:" .. path
  return database
end

-- How the release told databases apart, as a JSON array. It is spelt out here, and the hash is
-- pinned, so that the names do not follow a change in the product.
local function identity(database)
  assert.equal("a96faf705af16834e6c632b61e964e1f", hash "a")
  return database.path and ('["sqlite","",0,"","%s"]'):format(database.path)
    or ('["kaiwudb","%s",%d,"%s",""]'):format(database.host, database.port, database.name)
end

local function stored_path(site, path)
  local name = path:match "^state/positions/(.*)%.json$"
  if name then
    local key = ("[%q,%q,%q,%q]"):format(identity(site.source), identity(site.target), name, name)
    path = ("state/positions/%s.json"):format(hash(key))
  elseif path:find "^state/verifications/" then
    path = path:gsub("pair", hash(identity(site.source) .. identity(site.target)))
  end
  return site.here .. "/" .. path:gsub("^state/", ".kdtslua/")
end

---Copies a fixture's files into the working folder, and loads its dump into the target.
function Site:add(name)
  local folder = support.FIXTURES .. name
  for path in command.check({ "find", folder, "-type", "f", "-printf", "%P\n" }):gmatch "[^\n]+" do
    local text = scratch.read(folder .. "/" .. path):gsub("@([%u_]+)@", self.placeholders)
    if path == "target.sql" then
      self.target:run(text)
    else
      local stored = stored_path(self, path)
      command.check { "mkdir", "-p", stored:match "(.*)/" }
      scratch.write(stored, text)
    end
  end
  command.check { "chmod", "-R", "go=", self.here }
  return self
end

---`given` may hold `source` and `target` in place of the SQLite files, and `kdts`, a mock.
function support.restore(name, given)
  given = given or {}
  local here = assert(uv.fs_realpath(scratch.folder()))
  local site = setmetatable({ here = here, state = here .. "/.kdtslua" }, Site)
  site.source = given.source or sqlite_at(here .. "/plant.db")
  site.target = given.target or sqlite_at(here .. "/copy.db")
  site.env = given.kdts and given.kdts:environment()
  site.placeholders = { HERE = here, KDTS = given.kdts and given.kdts.url }
  for side, database in pairs { SOURCE = site.source, TARGET = site.target } do
    site.placeholders[side], site.placeholders[side .. "_NAME"] = database.url, database.name
    site.placeholders[side .. "_PORT"] = database.port
  end
  if not given.source then
    site.source:run(scratch.read(support.FIXTURES .. "plant.sql"))
  end
  scratch.write(here .. "/plant.lua", scratch.read(support.FIXTURES .. "plant.lua"))
  return site:add(name)
end

---The source of the fixtures that KDTS's API has a part in.
function support.mysql()
  local source = databases.mysql()
  source:run(scratch.read(support.FIXTURES .. "plant_mysql.sql"))
  return source
end

---Runs a command line in the working folder, and fails unless it exits with `status`.
function Site:expect(status, line)
  local args = {}
  for word in (line .. " --json"):gmatch "%S+" do
    args[#args + 1] = word
  end
  local result = command.kdtslua(args, { cwd = self.here, env = self.env })
  if result.status ~= status then
    error(("%s: exit %d, not %d\n%s"):format(line, result.status, status, result.stderr), 2)
  end
  return migration.read(result)
end

---The verdict, the page and the CSV of the latest run's report.
function Site:report()
  local document = self:expect(0, "report").document
  local function read(path)
    return scratch.read(path:find "^/" and path or self.here .. "/" .. path)
  end
  return document.verdict, read(document.html), read(document.csv)
end

---Compares the answers of the two databases' own clients.
function Site:assert_same(on_source, on_target)
  local rows = self.source:rows(on_source .. " ORDER BY id")
  assert.is_true(#rows > 0)
  assert.same(rows, self.target:rows((on_target or on_source) .. " ORDER BY id"))
end

---copy.db holds plant.db's rows that meet `where`, and no table but those and `other`.
function Site:assert_copied(note_column, where, other)
  local readings = "SELECT id, datetime(ts), device, temp, %s, version FROM readings"
  where = where and " WHERE " .. where or ""
  self:assert_same("SELECT * FROM devices" .. where, "SELECT * FROM devices")
  self:assert_same(readings:format "note" .. where, readings:format(note_column))
  assert.same({ { "devices" }, { "readings" } }, self.target:rows(([[SELECT name FROM sqlite_master
    WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '%s' ORDER BY name]])
    :format(other or "")))
end

---Indexes are made after the rows, so one shows that the last step was not lost.
function Site:assert_indexed()
  assert.same({ { "version" } }, self.target:rows [[SELECT c.name
    FROM pragma_index_list('readings') AS i, pragma_index_info(i.name) AS c
    WHERE c.name = 'version']])
end

return support
