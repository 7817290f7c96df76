-- The stage that makes each value fit its column, or rejects its row.
local account = require "kdts.copy.account"
local core = require "kdts.core"

local convert = {}

---@param table_plan kdts.TablePlan
---@param refusals kdts.Refusal[]
---@return kdts.Reject[]
function convert.rejects_of(table_plan, refusals)
  local rejects = {}
  for index, refusal in ipairs(refusals) do
    rejects[index] = {
      values = refusal.values,
      column = table_plan.columns[refusal.column],
      reason = refusal.reason,
      fault = refusal.fault,
    }
  end
  return rejects
end

---@param context kdts.StageContext
---@return kdts.Stage
function convert.new(context)
  local columns, converted = context.table.columns, {}
  for index, column in ipairs(columns) do
    converted[index] = { slot = column.slot, rule = column.rule, constant = column.constant }
  end
  local converter, stage = core.converter(converted, context.plan.source_timezone), {}
  function stage.process(batch, into, reject)
    for _, each in ipairs(convert.rejects_of(context.table, converter:convert(batch))) do
      reject(each)
    end
    for index, count in ipairs(converter:rounded()) do
      account.change(into, columns[index].name, "rounded to fit " .. columns[index].type, count)
    end
  end
  return stage
end

return convert
