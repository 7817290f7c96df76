-- Finds all that KaiwuDB would refuse in a planned table or database, each with its fix.
local limits = require "kdts.rules.limits"
local names = require "kdts.rules.names"
local periods = require "kdts.rules.periods"
local types = require "kdts.rules.types"

local rules = {}

---@alias kdts.AddFault fun(code: string, message: string, fix: string, column?: kdts.ColumnPlan)

---@param text string
---@return string source a Lua string on one line
local function quoted(text)
  return (("%q"):format(text):gsub("\\\n", "\\n"))
end

---The recipe line that sets one field of a column.
---@param column kdts.ColumnPlan
---@param field "name"|"type"
---@param value string
---@return string
local function column_line(column, field, value)
  local key = quoted(column.source_name or column.name)
  if column.constant == nil then
    return ("columns = { [%s] = { %s = %s } }"):format(key, field, quoted(value))
  elseif field == "name" then
    return ("add = { %s = ... }"):format(value)
  end
  return ("add = { [%s] = { value = ..., type = %s } }"):format(key, quoted(value))
end

---@param column kdts.ColumnPlan
---@param instead string? a type that would be taken
---@return string
local function type_fix(column, instead)
  local line = column_line(column, "type", instead or "VARCHAR(128)")
  if column.role == "time" then
    return "name another column with --time, or for times held as text set " .. line
  elseif column.role == "primary_tag" then
    return "name other columns with --primary-tags, or set " .. line
  end
  return "set " .. line
end

---@param column kdts.ColumnPlan
---@param engine kdts.Engine
---@param add kdts.AddFault
local function check_column(column, engine, add)
  local name = quoted(column.name)
  local bad_name = names.check(column.name, "column", engine)
  if bad_name then
    local fix = "set " .. column_line(column, "name", "new_name")
    add("bad-name", ("the column name %s %s"):format(name, bad_name), fix, column)
  end
  local parsed, reason, instead = types.parse(column.type, engine, column.role)
  if not parsed then
    local message = ("column %s cannot be %s: %s"):format(name, column.type, reason)
    add("bad-type", message, type_fix(column, instead), column)
  end
  if column.nullable and (column.role == "time" or column.role == "primary_tag") then
    local message = ("column %s identifies a row, so it cannot be nullable"):format(name)
    add("nullable-key", message, "name another with --time or --primary-tags", column)
  end
end

---@param plan kdts.TablePlan
---@param add kdts.AddFault
---@param refuses_add? boolean
local function check_roles(plan, add, refuses_add)
  local function or_constant(fix, other) return refuses_add and fix or fix .. other end
  local count = { time = 0, value = 0, tag = 0, primary_tag = 0 }
  for _, column in ipairs(plan.columns) do
    count[column.role] = count[column.role] + 1
  end
  if count.time ~= 1 then
    add("no-time", "a time-series table needs one time column", "name it with --time")
  end
  if count.value == 0 then
    local message = "a time-series table needs a column that is neither its time nor a tag"
    add("no-value", message,
      or_constant("name fewer with --tags", ", or set add = { present = true }"))
  end
  if count.primary_tag == 0 then
    local fix = or_constant("name it with --primary-tags",
      "; for a single series, first set add = { series = 1 }")
    add("no-primary-tag", "a time-series table needs a primary tag", fix)
  end
  local function at_most(found, most, what, fix)
    if found > most then
      local message = ("%d %s are too many: KaiwuDB allows %d"):format(found, what, most)
      add("too-many-" .. what:gsub(" ", "-"), message, fix)
    end
  end
  at_most(count.primary_tag, limits.max_primary_tags, "primary tags", "move the others to --tags")
  at_most(count.primary_tag + count.tag, limits.max_tags, "tags", "name fewer with --tags")
  at_most(count.time + count.value, limits.max_columns, "columns", "pick some with only = { ... }")
end

---@param text string?
---@param engine kdts.Engine
---@param add kdts.AddFault
local function check_retention(text, engine, add)
  if not text then
    return
  elseif engine ~= "timeseries" then
    return add("bad-period", "only time-series data has a retention",
      "remove retention = ..., or use --engine timeseries")
  end
  local period, reason = periods.retention(text)
  if not period then
    add("bad-period", ("retention %s %s"):format(quoted(text), reason),
      'set it as in retention = "30d"')
  end
end

---@param table_name string
---@return kdts.Finding[] faults, kdts.AddFault add
local function collector(table_name)
  local faults = {}
  return faults,
    function(code, message, fix, column)
      faults[#faults + 1] = {
        code = code,
        blocks = true,
        message = message,
        fix = fix,
        table = table_name,
        column = column and column.name,
      }
    end
end

---Needs only the names, the retention, and each column's role, type and nullability.
---@param plan kdts.TablePlan
---@param engine kdts.Engine
---@param refuses_add? boolean no fix may suggest a constant column
---@return kdts.Finding[] faults
function rules.check(plan, engine, refuses_add)
  local faults, add = collector(plan.name)
  local bad_name = names.check(plan.name, "table", engine)
  if bad_name then
    local fix = 'set tables = { [%s] = { name = "new_name" } }'
    local message = ("the table name %s %s"):format(quoted(plan.name), bad_name)
    add("bad-name", message, fix:format(quoted(plan.source_name or plan.name)))
  end
  local seen = {}
  for _, column in ipairs(plan.columns) do
    check_column(column, engine, add)
    if seen[column.name] then
      local fix = "set " .. column_line(column, "name", "new_name")
      add("duplicate-name", "two columns are named " .. quoted(column.name), fix, column)
    end
    seen[column.name] = true
  end
  if engine == "timeseries" then
    check_roles(plan, add, refuses_add)
  end
  check_retention(plan.retention, engine, add)
  return faults
end

return rules
