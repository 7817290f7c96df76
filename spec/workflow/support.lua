-- A folder with a SQLite source and target, in which specs type commands.
local command = require "spec.support.command"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local scratch = require "spec.support.scratch"

local Plant = {}
Plant.__index = Plant

local TABLES = [[
  CREATE TABLE readings (device INTEGER NOT NULL, taken_at DATETIME NOT NULL, load_pct REAL,
    PRIMARY KEY (device, taken_at));
  INSERT INTO readings VALUES (1, '2024-01-01 00:00:00', 0.5), (2, '2024-01-01 00:00:00', 0.25);
  CREATE TABLE tmp_x (id INTEGER PRIMARY KEY, id_card TEXT);
  INSERT INTO tmp_x VALUES (1, 'secret')]]

---Writes a Lua file that has `kdts`, and SOURCE and TARGET for the two URLs.
function Plant:write(name, code)
  local head = ('local kdts = require "kdts"; local SOURCE, TARGET = %q, %q\n')
    :format(self.source.url, self.target.url)
  return scratch.write(self.folder .. "/" .. name, head .. code)
end

---Writes recipe.lua, with these fields beside its source and target.
function Plant:recipe(fields)
  self:write("recipe.lua", "return kdts.migration { source = SOURCE, target = TARGET,\n"
    .. fields .. "\n}")
end

function Plant:start(...)
  return command.start(data.join(...), { cwd = self.folder, env = self.env })
end

---Fails unless the command exits with `status`, and gives all that it printed.
function Plant:expect(status, ...)
  local result = self:start(...):wait()
  local said = result.stdout .. result.stderr
  if result.status ~= status then
    error(("exit %d, not %d\n%s"):format(result.status, status, said), 2)
  end
  return said
end

---The names of a SQLite target's tables.
function Plant:tables()
  return data.pluck(self.target:rows [[SELECT name FROM sqlite_master
    WHERE type = 'table' AND name <> 'sqlite_sequence' ORDER BY 1]], 1)
end

return function(target, source)
  local self = { folder = scratch.folder(), env = {}, source = source or databases.sqlite() }
  self.target = target or databases.sqlite()
  if not source then self.source:run(TABLES) end
  return setmetatable(self, Plant)
end
