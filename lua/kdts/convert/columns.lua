-- Columns that are paired by position, as table rules.
local errors = require "kdts.base.errors"

local columns = {}

---@param items table[] the source's
---@param names string[] the target's; none if they are not known
function columns.require_pairs(items, names)
  if names[1] and #names ~= #items then
    errors.raise("usage", ("the job reads %d columns but writes %d"):format(#items, #names),
      "Columns are paired by position, so both lists must be as long.")
  end
end

---@param task kdts.ImportTask
---@param items kdts.SelectItem[]
---@param names string[] one for each item
---@return table rules
function columns.rules(task, items, names)
  columns.require_pairs(items, names)
  local rules, first = { only = {}, columns = {}, add = {} }, {}
  for index, item in ipairs(items) do
    if item.column then first[item.column] = first[item.column] or index end
  end
  for index, item in ipairs(items) do
    local name = names[index]
    if first[item.column] == index then
      table.insert(rules.only, item.column)
      rules.columns[item.column] = name ~= item.column and name or nil
    elseif item.sql:lower() == "null" then
      task:note("lost", 'the constant NULL for column "%s", which is left to its default', name)
    elseif item.constant ~= nil and next(first) then
      rules.add[name] = item.constant
    else
      local key = first[name] and "expression_" .. index or name
      table.insert(rules.only, key)
      rules.columns[key] = { name = key ~= name and name or nil, sql = item.sql }
    end
  end
  return rules
end

return columns
