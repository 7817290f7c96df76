local command = require "spec.support.command"
local conformance = require "spec.support.reader_conformance"
local databases = require "spec.support.databases"
local json = require("kdts.core").json
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"

conformance("A reader in Lua", {
  engine = "timeseries",
  chunks = true,
  cut = false,
  make = function(rows)
    return nil, ([[source = kdts.reader { tables = { r = {
      structure =
        kdts.structure "at TIMESTAMPTZ(3), device TEXT, n INT4, big INT8, x FLOAT8, note TEXT",
      time = "at", tags = { "device" },
      parts = function() return { 0, 250, 500, 750 } end,
      rows = function(after)
        local all, at = kdts.json.decode(io.open(%q):read "a"), after
        return function()
          at = at + 1
          if at > after + 250 then return nil end
          all[at].epoch_ms = nil
          return all[at]
        end
      end } } }]]):format(scratch.file("rows.json", json.encode(rows)))
  end,
})

describe("a reader in Lua", function()
  local function run(structure, rows, ...)
    local target = databases.sqlite()
    local recipe = migration.recipe(([[source = kdts.reader { tables = { t = {
      structure = kdts.structure %q, rows = function() return coroutine.wrap(function() %s end) end,
    } } }]]):format(structure, rows))
    return command.kdtslua { recipe, "--yes", "--target", target.url, ... }, target
  end

  it("takes exact values, long numbers and nested JSON", function()
    local result, target = run("d DECIMAL, at TEXT, j TEXT", [[
      coroutine.yield { d = kdts.decimal "0.10", at = kdts.time "2024-01-31 08:00:00.123456789" }
      coroutine.yield(
        kdts.json.decode '{"d": 123456789012345678901.5, "at": null, "j": [1, {}]}')]])
    assert.equal(0, result.status, result.stderr)
    assert.same({
      { "0.10", "2024-01-31 08:00:00.123456789", false },
      { "123456789012345678901.5", false, "[1,{}]" },
    }, target:rows "SELECT * FROM t")
  end)

  it("names what went wrong, with no traceback", function()
    for rows, expected in pairs {
      ["coroutine.yield { m = 1 }"] = 'a row with "m", which its structure lacks',
      ["coroutine.yield(5)"] = "gave a number for a row",
      ['error "no more"'] = 'reader of "t" failed: .*recipe.lua:%d+: no more',
    } do
      local result = run("n INT4", rows)
      assert.equal(1, result.status)
      assert.matches(expected, result.stderr)
      assert.not_matches("traceback", result.stderr)
    end
  end)

  it("refuses a misspelt key, and rules that it cannot obey", function()
    local source = [[source = kdts.reader { tables = { t = {
      structure = kdts.structure "n INT4", %s = function() return next, {} end } } }, ]]
    for fields, expected in pairs {
      [source:format "rowz"] = "recipe.lua:%d+: .*rowz",
      [source:format "rows" .. 'defaults = { where = "n > 1" }'] = "cannot obey `where`",
      [source:format "rows" .. "defaults = { read = { trim = true } }"] = "cannot obey `read.trim`",
      [source:format "rows" .. 'defaults = { columns = { n = { sql = "1" } } }'] = "runs no SQL",
    } do
      local result =
        command.kdtslua { migration.recipe(fields), "--target", databases.sqlite().url }
      assert.equal(2, result.status)
      assert.matches(expected, result.stderr)
    end
  end)
end)
