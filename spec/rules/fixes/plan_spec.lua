local support = require "spec.plan.support"

describe("planning a repair", function()
  local notes = support.table("notes", { "id varchar(300)", "body varchar(300)" },
    { primary_key = { "id" } })
  notes.columns[1].nullable, notes.columns[2].nullable = false, false
  local recipe = { defaults = { repair = { empty_strings = "null" } } }

  it("to NULL makes a column nullable, but never a key", function()
    local made = support.plan(recipe, nil, { tables = { notes } })
    local id, body = table.unpack(made.tables[1].columns)
    assert.same({ false, true }, { id.nullable, body.nullable })
    assert.is_nil(id.repair)
    assert.same({ "id" }, support.rows(support.findings(made, "code", "repair-unused"), "column"))
  end)

  it("is refused for KDTS", function()
    assert.matches("KDTS makes no repairs",
      support.refusal(recipe, nil, { via = "kdts", tables = { notes } }))
  end)
end)
