-- Imports a document in this process, and loads every recipe that comes of it.
local import = require "kdts.convert"
local json = require("kdts.core").json
local load_recipe = require "kdts.recipe.load"
local scratch = require "spec.support.scratch"

local support = {}

---Each recipe gains its `keys`, as loaded with these option values, and all its `notes`.
function support.recipes(document, values)
  local text = type(document) == "string" and document or json.encode(document)
  local recipes = import.recipes(scratch.file("job.json", text))
  for _, recipe in ipairs(recipes) do
    recipe.keys = load_recipe(scratch.file("recipe.lua", recipe.text), function(declared)
      return require("kdts.recipe.option_values").of(declared, values or {})
    end)
    recipe.notes = json.encode { recipe.warnings, recipe.to_do, recipe.not_carried_over }
  end
  return recipes
end

---The one recipe of a DataX job. `writer` has more parameters for a KaiwuDB writer of table "t".
function support.datax(reader_name, reader, writer, values)
  local parameter = { jdbcUrl = "jdbc:kaiwudb://kw.example/d", table = "t" }
  for key, value in pairs(writer or {}) do parameter[key] = value end
  local recipes = support.recipes({ job = { content = { {
    reader = { name = reader_name, parameter = reader },
    writer = { name = "kaiwudbwriter", parameter = parameter },
  } } } }, values)
  assert(#recipes == 1)
  return recipes[1]
end

return support
