local support = require "spec.plan.support"

local function plan(recipe)
  local orders = support.table("orders", { "id int(11)", "buyer int(11)", "price double" }, {
    primary_key = { "id" },
    indexes = { { name = "by_price", unique = false, columns = { { name = "price" } } } },
    checks = { { name = "paid", expression = { { column = "price" }, " > 0" } } },
    foreign_keys = { {
      name = "bought_by", columns = { "buyer" }, parent = "people", parent_columns = { "id" },
      on_delete = "CASCADE", on_update = "NO ACTION",
    } },
    left_behind = { "trigger audit" },
  })
  local people = support.table("people", { "id int(11)" }, { primary_key = { "id" } })
  local views = {
    { name = "outer", tables = { "inner" }, query = { "SELECT 1 FROM ", { table = "inner" } } },
    {
      name = "inner",
      tables = { "orders" },
      query = { "SELECT ", { column = "price", of = "orders" }, " FROM ", { table = "orders" } },
    },
  }
  return support.plan(recipe, nil, { tables = { orders, people }, views = views })
end

local function left_behind(made)
  return table.concat(support.rows(support.findings(made, "code", "left-behind"), "message"), "\n")
end

describe("keys and views", function()
  it("follow new names, and come after what they need", function()
    local made = plan {
      tables = {
        people = { name = "users", columns = { id = "user_id" } },
        orders = { columns = { price = "cost" } },
      },
    }
    assert.same({ "users", "orders" }, support.rows(made.tables, "name"))
    local ddl = made.tables[2].ddl
    assert.matches('CHECK ("cost" > 0)', table.concat(ddl.create), 1, true)
    assert.matches('("cost")', ddl.finish[1], 1, true)
    assert.matches('REFERENCES "users" ("user_id")', ddl.link[1], 1, true)
    assert.same({ "inner", "outer" }, support.rows(made.views, "name"))
    assert.matches('"cost" FROM "orders"', made.views[1].create[1])
    assert.equal("not carried over: trigger audit", left_behind(made))
  end)

  it("are listed when they cannot hold on the target", function()
    local made = plan {
      tables = { people = { where = "id > 5" }, orders = { columns = { price = false } } },
    }
    local listed = left_behind(made)
    for _, what in ipairs { "index by_price", "check paid", "key bought_by", "inner", "outer" } do
      assert.matches(what, listed)
    end
    assert.same({}, made.tables[2].ddl.link)
    assert.same({}, made.views)
    assert.same({}, support.findings(made, "blocks", true))
  end)
end)
