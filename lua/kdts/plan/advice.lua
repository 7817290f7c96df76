-- For a value that does not fit, the option or recipe line that settles that very fault.
local fixes = require "kdts.rules.fixes"
local limits = require "kdts.rules.limits"
local sources = require "kdts.connectors.sources"

local advice = {}

local DAY_S = 86400
local DIGITS_TYPE = "VARCHAR(128)" -- holds any number or time as text, in every role

---For a row that no option settles.
---@param plan kdts.Plan
---@return string
local function fix_rows(plan)
  return sources.syntax(plan.source.scheme) and 'fix the rows, or leave them out: where = "..."'
    or "fix the rows"
end

---@param column kdts.ColumnPlan
---@param setting string
---@return string
local function column_line(column, setting)
  return ("columns = { [%q] = { %s } }"):format(column.source_name or column.name, setting)
end

---@param plan kdts.Plan
---@param column kdts.ColumnPlan
---@param key string
---@param choice kdts.RepairChoice
---@return string
local function repair_line(plan, column, key, choice)
  local line = column_line(column, ("repair = { %s }"):format(fixes.spell(key, choice)))
  return ("repair it%s: %s"):format(plan.via == "kdts" and ", with --via builtin" or "", line)
end

---@param rule kdts.ValueRule
---@return string date that the column keeps, in any zone
local function kept_date(rule)
  local floor = math.max(rule.oldest or 0, rule.min or 0)
  return os.date("!%Y-%m-%d", floor + 2 * DAY_S) --[[@as string]]
end

---@param column kdts.ColumnPlan
---@return kdts.Scalar
local function filler(column)
  local rule = column.rule
  if rule.kind ~= "text" and rule.kind ~= "bytes" then return 0 end
  return math.min(rule.max_bytes or math.huge, rule.max_chars or math.huge) < #"unknown" and "?"
    or "unknown"
end

---@param plan kdts.Plan
---@param column kdts.ColumnPlan
---@param fault kdts.Fault
---@return string? type that holds what the present one refused
local function wider_type(plan, column, fault)
  local rule, series = column.rule, plan.engine == "timeseries"
  if column.role == "time" then
    return fault == "precision" and "TIMESTAMPTZ(9)" or nil
  elseif fault == "length" and not series then
    return rule.kind == "bytes" and "BYTES" or "TEXT"
  elseif fault == "length" then
    local name = rule.kind == "bytes" and "VARBYTES" or "VARCHAR"
    local widest = limits.max_width[name][column.role]
    return widest and (rule.max_bytes or 0) < widest and ("%s(%d)"):format(name, widest) or nil
  elseif fault == "range" and rule.kind == "int" and rule.max < math.maxinteger then
    return "INT8"
  end
  return series and DIGITS_TYPE or "TEXT"
end

---Late enough to hold when the user comes to type it.
---@param table_plan kdts.TablePlan
---@param column kdts.ColumnPlan
---@return string?
local function past_retention(table_plan, column)
  local safe = column.rule.oldest + math.min((table_plan.retention_s or 0) // 10, DAY_S)
  if column.sql or not column.source_name then return nil end
  return ("leave the older rows out: --from %s"):format(os.date("!%Y-%m-%dT%H:%M:%SZ", safe))
end

---@param table_plan kdts.TablePlan
---@param column kdts.ColumnPlan
---@return boolean
function advice.may_be_null(table_plan, column)
  if column.role == "time" or column.role == "primary_tag" then return false end
  if table_plan.action == "append" then return column.nullable end
  for _, name in ipairs(table_plan.primary_key or {}) do
    if name == column.name and not column.nullable then return false end
  end
  return true
end

---@param table_plan kdts.TablePlan
---@param column kdts.ColumnPlan
---@param fault kdts.Fault
---@return string? key, kdts.RepairChoice? choice
local function repair_for(table_plan, column, fault)
  if fault == "date" then
    return "zero_dates", advice.may_be_null(table_plan, column) and "null" or kept_date(column.rule)
  elseif fault == "early" and column.rule.kind ~= "duration" then
    return "early_dates", kept_date(column.rule)
  elseif fault == "zero_byte" then
    return "zero_bytes", "remove"
  elseif fault == "illegal" or fault == "encoding" then
    return "illegal_characters", "remove"
  elseif fault == "misread" then
    return "encoding", "redecode"
  elseif fault == "reserved"
    or fault == "null" and (column.role == "tag" or column.role == "primary_tag") then
    return "null_tags", filler(column)
  end
end

local TYPE_FAULTS = { length = true, precision = true, range = true, type = true, early = true }

---@param plan kdts.Plan
---@param table_plan kdts.TablePlan
---@param column kdts.ColumnPlan
---@param fault kdts.Fault
---@return string
function advice.fix(plan, table_plan, column, fault)
  local key, choice = repair_for(table_plan, column, fault)
  if fault == "damaged" then
    return "to copy it as it is: " .. column_line(column, "repair = { encoding = false }")
  elseif key then
    return repair_line(plan, column, key, choice --[[@as kdts.RepairChoice]])
  elseif fault == "unreadable" and table_plan.selection.table.place then
    return "fix the file; if the line is sound and a value does not fit, see --columns"
  elseif fault == "expired" then
    return past_retention(table_plan, column) or fix_rows(plan)
  elseif fault == "zone" then
    return "give the zone as a fixed offset, such as --source-timezone +08:00"
  end
  local wider = TYPE_FAULTS[fault] and wider_type(plan, column, fault)
  if not wider then return fix_rows(plan) end
  local replace = table_plan.action == "append" and ", with --if-exists replace" or ""
  return ("choose a type that holds it%s: %s")
    :format(replace, column_line(column, ("type = %q"):format(wider)))
end

return advice
