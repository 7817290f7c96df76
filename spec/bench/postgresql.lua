-- MariaDB and CSV into PostgreSQL, against the tools that people use for that.
local data = require "spec.bench.data"
local databases = require "spec.support.databases"
local measure = require "spec.bench.measure"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"

local TABLE = data.POSTGRESQL_TABLE
local PIPE = [[mariadb --no-defaults --quick -BN -h "$1" -P "$2" -u root "$3" \
  -e 'SELECT * FROM sensor' | psql -X "$4" -c "\copy sensor FROM STDIN (NULL 'NULL')"]]
local PGLOADER = "LOAD DATABASE FROM %s INTO %s ALTER SCHEMA '%s' RENAME TO 'public';"
local HOOK = "defaults = { columns = { status = { lua = function(n) return n + 0 end } } }"

return function(source)
  local target = databases.postgresql()
  local function entrant(name, needs_table, run)
    return { name, function()
      target:run("DROP TABLE IF EXISTS sensor; CHECKPOINT;" .. (needs_table and TABLE or ""))
      local figures = run()
      data.check(source, target)
      return figures
    end }
  end
  local function kdtslua(name, recipe, ...)
    local options = { ... }
    return entrant(name, false, function()
      return measure.kdtslua(recipe, source, target, table.unpack(options))
    end)
  end

  local pgloader, pipe, unverified, verified, hooked = measure.race("MariaDB to PostgreSQL", {
    entrant("pgloader", false, function()
      local load = scratch.file("sensor.load", PGLOADER:format(source.url, target.url, source.name))
      return measure.program { "pgloader", "--root-dir", scratch.folder() .. "/", load }
    end),
    entrant("mariadb --quick piped into COPY", true, function()
      return measure.program {
        "sh", "-c", PIPE, "sh", source.host, source.port, source.name, target.url,
      }
    end),
    kdtslua("kdtslua --no-verify", "mysql", "--no-verify"),
    kdtslua("kdtslua", "mysql"),
    kdtslua("kdtslua, with a Lua hook on one column", migration.recipe(HOOK)),
  })
  measure.goal("times the pipe's speed", pipe.wall / unverified.wall, "at least", 1.3)
  measure.goal("times pgloader's speed", pgloader.wall / unverified.wall, "at least", 4)
  measure.goal("verified time over unverified", verified.wall / unverified.wall, "at most", 1.6)
  measure.goal("client CPU s, verified", verified.cpu, "at most", 1)
  measure.goal("speed with a hook", verified.wall / hooked.wall, "at least", 0.5)

  local csv = { url = scratch.folder() .. "/sensor.csv" }
  target:run(("\\copy (SELECT * FROM sensor ORDER BY id) TO '%s' CSV HEADER"):format(csv.url))
  local function load_csv(...)
    return measure.kdtslua("files", csv, target, "--mode", "data", ...)
  end
  local copy, loaded = measure.race("CSV file into an empty PostgreSQL table", {
    entrant("psql \\copy", true, function()
      local sql = ("\\copy sensor FROM '%s' CSV HEADER"):format(csv.url)
      return measure.program { "psql", "-X", target.url, "-c", sql }
    end),
    entrant("kdtslua --no-verify", true, function() return load_csv "--no-verify" end),
    entrant("kdtslua", true, load_csv),
  })
  measure.goal("unverified time over \\copy's", loaded.wall / copy.wall, "at most", 1.2)
end
