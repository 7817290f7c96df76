-- A row is named by values as the source gave them. Where the recipe changes such a value on its
-- way to the target, it may be masking it, so that value is not printed.
local data = require "kdts.base.data"

local masking = {}

-- What a row hook will do to a value is not known before it returns. These are presumed to stay.
local ORDINALS = data.set { "int", "date", "timestamp", "instant" }

---@param table_plan kdts.TablePlan
---@param slot integer that holds a value as it was read
---@param transformed? kdts.RowTexts its row, if that has passed the Lua functions
---@return boolean
function masking.hides(table_plan, slot, transformed)
  local selection, copy = table_plan.selection, {}
  local read = data.by_name(selection.table.columns)[(selection.fields[slot] or {}).column or false]
  if not read then return false end
  for _, column in ipairs(table_plan.columns) do
    if column.source_name == read.name then copy = column end
  end
  if transformed and copy.slot and not copy.target_sql then
    return transformed[copy.slot] ~= transformed[slot]
  end
  local key = data.by_name(table_plan.source_key)[read.name] or {}
  return (key.is_rewritten or copy.lua or copy.target_sql
    or (table_plan.hooks or {}).row and not ORDINALS[read.type.kind]) and true or false
end

return masking
