local plans = require "spec.plan.support"

describe("SQL that reads the clock or draws a random value", function()
  local function noted(rules)
    local recipe = ('return require("kdts").migration { tables = { t = { %s } } }'):format(rules)
    local made = plans.plan(recipe, nil, {
      tables = { plans.table("t", { "now int(11)" }) },
      expressions = { t = { ["uuid()"] = plans.column "x double" } },
    })
    local finding = plans.findings(made, "code", "volatile-sql")[1]
    return finding and not finding.blocks and finding.message:match "^%S+"
  end

  it("is noted in a condition and in a column", function()
    assert.equal("NOW()", noted 'where = "now > NOW(6) - INTERVAL 1 DAY"')
    assert.equal("current_timestamp", noted 'where = "now > current_timestamp"')
    assert.equal("uuid()", noted 'columns = { id = { sql = "uuid()" } }')
  end)

  it("is not taken from a column's name, a string or a comment", function()
    assert.is_nil(noted [[where = "now <> 'rand()' /* now() */"]])
  end)
end)
