-- What needs no target server: SQLite, and starting up.
local command = require "spec.support.command"
local data = require "spec.bench.data"
local databases = require "spec.support.databases"
local measure = require "spec.bench.measure"

local STARTS = 200
local LOOP = ('for _ in $(seq %d); do "$@"; done'):format(STARTS)

local function starts(...)
  local words = { "sh", "-c", LOOP, "sh", ... }
  return function() return measure.program(words) end
end

return function(source)
  local sqlite = measure.race("MariaDB to SQLite", { { "kdtslua", function()
    local target = databases.sqlite()
    local figures = measure.kdtslua("mysql", source, target)
    data.check(source, target)
    os.remove(target.path)
    return figures
  end } })
  measure.goal("client CPU s, with SQLite's own", sqlite.cpu, "at most", 1)

  local bare, ours = measure.race(STARTS .. " starts", {
    { "lua5.4 -v", starts("lua5.4", "-v") },
    { "kdtslua --version", starts(command.executable, "--version") },
  })
  measure.goal("ms more for each", 1000 * (ours.wall - bare.wall) / STARTS, "at most", 20)
end
