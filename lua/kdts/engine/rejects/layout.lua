-- How a table's slots are named in its reject file, and what kinds of value they hold.
local data = require "kdts.base.data"

---How far a row had come: as the source gave it, past the Lua hooks, or fitted to the target.
---@alias kdts.RowForm "read"|"transformed"|"converted"

---@class kdts.RejectSlot
---@field slot integer
---@field name string in a record's `row`
---@field kind kdts.Kind as it was read
---@field column? kdts.ColumnPlan nil if it is read, but not copied

---@class kdts.RejectLayout
---@field table kdts.TablePlan
---@field slots kdts.RejectSlot[] all but the constants
---@field by_slot table<integer, kdts.RejectSlot?>
---@field expressions table<string, kdts.SourceColumn> by SQL
---@field has_hooks boolean
local Layout = {}
Layout.__index = Layout

local TRAVELS_AS_TEXT = data.set { "time", "uuid", "inet", "json" }

---@param table_plan kdts.TablePlan
---@return table<string, kdts.SourceColumn>
local function expressions_of(table_plan)
  local replayed, expressions = table_plan.selection.table.replayed, {}
  if replayed then
    return replayed.expressions
  end
  for _, column in ipairs(table_plan.columns) do
    if column.sql then
      expressions[column.sql] =
        { name = column.sql, native = column.source_type, type = column.sql_type, nullable = true }
    end
  end
  return expressions
end

---@param table_plan kdts.TablePlan
---@return boolean
local function has_hooks(table_plan)
  local replayed = table_plan.selection.table.replayed
  return table_plan.hooks ~= nil or replayed ~= nil and replayed.past_hooks
end

---@param table_plan kdts.TablePlan
---@return kdts.RejectLayout
function Layout.new(table_plan)
  local self = { table = table_plan, slots = {}, by_slot = {}, has_hooks = has_hooks(table_plan) }
  self.expressions = expressions_of(table_plan)
  local fields, taken = table_plan.selection.fields, {}
  local stored = data.by_name(table_plan.selection.table.columns)
  local function add(slot, name, column)
    local field = fields[slot] or {}
    local read = stored[field.column] or self.expressions[field.sql]
    local kind = read and not TRAVELS_AS_TEXT[read.type.kind] and read.type.kind or "text"
    while taken[name] do
      name = name .. " (source)"
    end
    taken[name] = true
    self.by_slot[slot] = { slot = slot, name = name, kind = kind, column = column }
    table.insert(self.slots, self.by_slot[slot])
  end
  for _, column in ipairs(table_plan.columns) do
    if column.constant == nil then add(column.slot, column.name, column) end
  end
  for slot, field in ipairs(fields) do
    if not self.by_slot[slot] then add(slot, field.column or field.sql) end
  end
  return setmetatable(self, Layout)
end

---@param slot kdts.RejectSlot
---@param form kdts.RowForm
---@return kdts.Kind
function Layout.kind(slot, form)
  return form == "converted" and slot.column and slot.column.rule.kind or slot.kind
end

return Layout
