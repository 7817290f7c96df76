local schema = require "kdts.recipe.schema"
local scratch = require "spec.support.scratch"

describe("docs/recipes.md", function()
  it("describes every key of the schema", function()
    local reference = scratch.read "docs/recipes.md"
    for _, shape in ipairs { schema.recipe, schema.table_rules, schema.recipe.fields.hooks } do
      for key in pairs(shape.fields) do assert.matches("`" .. key .. "`", reference, 1, true) end
    end
  end)
end)
