local command = require "spec.support.command"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"

describe("a user's mistake gives no traceback:", function()
  local function refused(words, ...)
    local result = command.kdtslua { ... }
    assert.not_equal(0, result.status)
    assert.matches(words, result.stderr, 1, true)
    assert.not_matches("traceback", result.stderr)
  end

  local READER = "source = kdts.reader { tables = { t = { structure = kdts.structure 'a INT4', "
  local ROWS = READER .. "rows = function() return next, {} end, "
  local ONE_ROW = READER .. [[rows = function()
    return coroutine.wrap(function() coroutine.yield { a = 1 } end) end } } }, ]]
  for name, fields in pairs {
    rows = READER .. "rows = F } } }",
    parts = ROWS .. "parts = F } } }",
    count = ROWS .. "count = F } } }",
    hook = ONE_ROW .. "hooks = { after_plan = F }",
    gate = ONE_ROW .. "gates = { F }",
    rule = ONE_ROW .. "rules = { type = F }",
    workflow = ONE_ROW .. "workflow = F",
    row = ONE_ROW .. "defaults = { row = F }",
    column = ONE_ROW .. "defaults = { columns = { a = { lua = F } } }",
    rename = ONE_ROW .. "rename = { columns = F }",
    source = "source = 'own://h/d', sources = { own = F }",
  } do
    it("an error in a function for " .. name, function()
      local recipe = migration.recipe((fields:gsub("%f[%w]F%f[%W]", "function() error 'oops' end")))
      refused("oops", recipe, "--target", databases.sqlite().url, "--yes")
    end)
  end

  it("an empty recipe", function()
    refused("returns no migration", scratch.file("empty.lua", ""))
    refused("returns no migration", scratch.file("empty.lua", "\n-- to do\n"))
  end)

  it("a CSV of 20,000 columns", function()
    local names = {}
    for index = 1, 20000 do names[index] = "c" .. index end
    local path = scratch.file("wide.csv", table.concat(names, ",") .. "\n" .. ("1"):rep(20000, ","))
    refused("20000 columns", "files", "--source", path, "--target", databases.sqlite().url, "--yes")
  end)
end)
