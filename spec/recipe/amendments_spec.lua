local choice = require "kdts.recipe.choice"
local job = require "kdts.recipe.job"
local load_recipe = require "kdts.recipe.load"
local migration = require "spec.support.migration"

local LISTING = { { name = "a" }, { name = "b" }, { name = "\xff" } }

local function build(keys, options)
  return job.build(load_recipe(migration.recipe(keys)), options)
end

local function chosen(...)
  return choice.choose_tables(build(...), LISTING).tables
end

local function refusal(keys)
  local ok, err = pcall(chosen, keys)
  assert.is_false(ok)
  return err.message
end

describe("an amendment", function()
  it("leaves the choice of tables as it is", function()
    local line = '{ table = "a", name = "x" }, { table = "\\xff", name = "y" }, '
    assert.same({ "a", "b", "\xff" }, chosen(line))
    assert.same({ "b" }, chosen(line .. 'tables = { "b" }'))
    assert.same({ "b", "\xff" }, chosen(line .. "tables = { a = false }"))
    assert.same({ "b" }, chosen(line .. 'include = "b"'))
    assert.same({ "b" }, chosen(line, { table = { "b" } }))
  end)

  it("is laid over the table's rules and earlier amendments, and under the command line", function()
    local built = build([[engine = "timeseries",
      { table = "a", columns = { v = { type = "INT8" } }, time = "early" },
      tables = { a = { where = "ok", columns = { v = "value" }, tags = { "d", "e" } } },
      { table = "a", primary_tags = { "d" }, where = "later" }]], { time = "at" })
    assert.same({
      columns = { v = { name = "value", type = "INT8" } },
      where = "later", time = "at", primary_tags = { "d" }, tags = { "e" },
    }, choice.rules_for(built, "a"))
  end)

  it("with a slip in it is refused, by its line", function()
    assert.matches('recipe.lua:3: the source has no table "c"', refusal '{ table = "c" }')
    assert.matches('needs "table"', refusal '{ where = "ok" }')
    assert.matches("recipe.lua:3: .*wher is not a known key", refusal '{ table = "a", wher = "" }')
    assert.matches("must be key = value", refusal '"a"')
    assert.matches("only for the time%-series", refusal '{ table = "a", tags = { "d" } }')
  end)
end)
