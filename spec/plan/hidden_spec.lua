local data = require "kdts.base.data"
local plans = require "spec.plan.support"

describe("the table rule partial", function()
  local function codes(keys, hidden)
    hidden = data.overlay({ reason = "a policy applies", fix = "ask" }, hidden)
    local recipe = ('return require("kdts").migration { %s }'):format(keys)
    local made = plans.plan(recipe, nil, { tables = {
      plans.table("t", { "n int(11)", "pay int(11)" }, { hidden = { hidden } }),
      plans.table("u", { "n int(11)" }),
    } })
    return plans.rows(made.findings, "code", "table")
  end

  it("turns hidden rows or values from a blocking finding into a note", function()
    for _, hidden in ipairs { { part = "rows" }, { part = "values", column = "pay" } } do
      assert.same({ "hidden-data t" }, codes("", hidden))
      assert.same({ "partial t" }, codes('{ table = "t", partial = true }', hidden))
      assert.same({ "partial t" }, codes("defaults = { partial = true }", hidden))
    end
  end)

  it("holds only for its own table", function()
    assert.same({ "hidden-data t" }, codes('{ table = "u", partial = true }', { part = "rows" }))
  end)

  it("does not accept hidden columns, nor a read that the source would refuse", function()
    for _, hidden in ipairs { { part = "columns" }, { part = "rows", is_refused = true } } do
      assert.same({ "hidden-data t" }, codes('{ table = "t", partial = true }', hidden))
    end
  end)
end)
