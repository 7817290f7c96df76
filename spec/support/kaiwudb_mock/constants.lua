-- Queries over rows that the mock makes up, so that PostgreSQL can filter and join them.
local storage = require "spec.support.kaiwudb_mock.storage"

local constants = {}

-- `heading` is "name[:type] ...". `fill` is given a function that adds one row.
function constants.rows(heading, fill)
  local columns, rows = {}, {}
  for name, type in heading:gmatch("([^%s:]+):?(%S*)") do
    local cast = "column%d::%s AS %s"
    columns[#columns + 1] =
      cast:format(#columns + 1, type == "" and "text" or type, storage.name(name))
  end
  local function add(...)
    local values = { ... }
    for index = 1, #columns do
      values[index] = values[index] == nil and "NULL" or storage.text(tostring(values[index]))
    end
    rows[#rows + 1] = "(" .. table.concat(values, ", ", 1, #columns) .. ")"
  end
  add() -- VALUES cannot be empty; OFFSET skips this row
  fill(add)
  local text = "SELECT %s FROM (VALUES %s) AS constants OFFSET 1"
  return text:format(table.concat(columns, ", "), table.concat(rows, ", "))
end

function constants.each(heading, items, describe)
  return constants.rows(heading, function(add)
    for position, item in ipairs(items) do
      add(describe(item, position))
    end
  end)
end

return constants
