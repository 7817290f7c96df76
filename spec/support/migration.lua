-- Runs kdtslua as a user would, and reads what it reports.
local command = require "spec.support.command"
local databases = require "spec.support.databases"
local json = require("kdts.core").json
local scratch = require "spec.support.scratch"

local migration = {}

---Every kind of target: { name, engine, open }.
migration.TARGETS = {}
for _, engine in ipairs { "relational", "timeseries" } do
  for _, system in ipairs { "sqlite", "postgresql", "kaiwudb" } do
    table.insert(migration.TARGETS, {
      name = ("%s (%s)"):format(system, engine),
      system = system,
      engine = engine,
      open = function() return databases[system](engine) end,
    })
  end
end

---A recipe file with these fields.
function migration.recipe(fields)
  return scratch.file("recipe.lua",
    'local kdts = require "kdts"\nreturn kdts.migration {\n' .. fields .. "\n}\n")
end

---Recipe fields, on one line, that write the whole internal plan to `path`.
function migration.plan_dump(path)
  return ("hooks = { after_plan = function(context) local file <close> = io.open(%q, 'w') "
    .. "file:write(require('kdts.core').json.encode(context.plan)) end }, "):format(path)
end

local function words(first, ...)
  local list = type(first) == "table" and { table.unpack(first) } or { first }
  for _, word in ipairs { ... } do
    list[#list + 1] = word
  end
  return list
end

---The command line for `recipe`, which may be a list that starts with a subcommand.
function migration.arguments(recipe, source, target, ...)
  return words(recipe, "--source", source.url, "--target", target.url, "--json", ...)
end

---Adds `document` and `tables` (by name) to the result of a command that was given --json.
function migration.read(result)
  result.document = assert(json.decode(result.stdout), result.stdout .. result.stderr)
  result.tables = {}
  for _, each in ipairs(result.document.tables or {}) do
    result.tables[each.name] = each
  end
  return result
end

---Runs with --yes, and fails unless it exits with `status`.
function migration.expect(status, recipe, source, target, ...)
  local result = command.kdtslua(migration.arguments(recipe, source, target, "--yes", ...))
  if result.status ~= status then
    error(("exit %d, not %d\n%s"):format(result.status, status, result.stderr), 2)
  end
  return migration.read(result)
end

---{ read, written, rejected, filtered, overwritten, verified }
function migration.counts(each)
  return { each.read, each.written, each.rejected, each.filtered, each.overwritten, each.verified }
end

---The records in a table's reject file.
function migration.rejects(each)
  local records = {}
  for line in io.lines(each.reject_file) do
    records[#records + 1] = assert(json.decode(line))
  end
  return records
end

return migration
