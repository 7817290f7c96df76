-- Runs a stock recipe with each backend, the one through a real `kdtslua serve`.
local assert = require "luassert"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"

local function sorted_rows(target, query)
  local lines = {}
  for index, row in ipairs(target:rows(query)) do
    for position, value in ipairs(row) do row[position] = value or "NULL" end
    lines[index] = table.concat(row, "|")
  end
  table.sort(lines)
  return lines
end

---`case` has recipe, source, engine, args, query and rows (sorted, as "a|b").
return function(server, case)
  for _, via in ipairs { { "builtin" }, { "kdts", "--kdts", server.url } } do
    local target = databases.kaiwudb(case.engine)
    local words = { case.recipe, "--engine", case.engine, table.unpack(case.args or {}) }
    local result = migration.expect(0, words, case.source, target, "--via", table.unpack(via))
    assert.equal(via[1], result.document.via)
    assert.same(case.rows, sorted_rows(target, case.query))
  end
end
