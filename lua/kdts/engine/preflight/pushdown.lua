-- Spares a clean table the scan, where a unique index proves that no row repeats and the source can
-- test the rest row by row. To group rows by series costs a server several times as much as a scan.
local choices = require "kdts.engine.preflight.choices"
local data = require "kdts.base.data"
local shape = require "kdts.rules.shape"

---@alias kdts.PushdownColumn { source: kdts.SourceColumn, rule: kdts.ValueRule }

---Each tag is an integer that fits its column, or text. The time loses no digit and has no zone to
---change.
---@class kdts.PushdownRequest
---@field time kdts.PushdownColumn
---@field primary_tags kdts.PushdownColumn[]

---@param plan kdts.Plan
---@param column kdts.ColumnPlan
---@param declared kdts.Type
---@return boolean whether values that are equal on the source, and only those, are on the target
local function arrives_as_stored(plan, column, declared)
  local rule = column.rule
  if column.role == "time" then
    local keeps_zone = declared.kind == "instant"
      or shape.WALL_CLOCKS[declared.kind] and not plan.source_timezone
    return keeps_zone == true and (declared.digits or 0) <= rule.digits
  elseif declared.kind == "int" then
    return rule.kind == "int" and (1 << (declared.bits - 1)) - 1 <= rule.max
  end
  return declared.kind == "text" and rule.kind == "text"
end

---Keys that differ under a collation differ in their bytes too.
---@param source_table kdts.SourceTable
---@param identity table<string, true>
---@return boolean
local function has_unique_index_within(source_table, identity)
  local function is_within(columns)
    for _, column in ipairs(columns) do
      if not identity[type(column) == "table" and column.name or column] then
        return false
      end
    end
    return true
  end
  for _, index in ipairs(source_table.indexes) do
    if index.unique and is_within(index.columns) then
      return true
    end
  end
  return source_table.primary_key ~= nil and is_within(source_table.primary_key)
end

---@param plan kdts.Plan
---@param table_plan kdts.TablePlan
---@param rules kdts.TableRules
---@return kdts.PushdownRequest? request nil if only a scan can tell
local function request_for(plan, table_plan, rules)
  local stored, identity = data.by_name(table_plan.selection.table.columns), {}
  local found = { time = {}, primary_tag = {} }
  for _, column in ipairs(shape.with_roles(table_plan, "time", "primary_tag", "tag")) do
    local source = stored[column.source_name]
    if choices.is_computed(rules, column) or choices.is_repaired(rules, column) then
      return nil
    elseif column.constant == nil then
      if column.role == "tag" or not (source and arrives_as_stored(plan, column, source.type)) then
        return nil
      end
      table.insert(found[column.role], { source = source, rule = column.rule })
      identity[source.name] = true
    end
  end
  return found.time[1] and has_unique_index_within(table_plan.selection.table, identity)
    and { time = found.time[1], primary_tags = found.primary_tag } or nil
end

---@param source kdts.Source
---@param plan kdts.Plan
---@param table_plan kdts.TablePlan
---@param rules kdts.TableRules
---@return boolean clean false if only a scan can tell
return function(source, plan, table_plan, rules)
  local request = source.pushdown_check and request_for(plan, table_plan, rules)
  return request ~= nil and source:pushdown_check(table_plan.selection, request)
end
