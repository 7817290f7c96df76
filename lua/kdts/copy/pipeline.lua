-- Turns a table's rows as they were read into rows as they are written.
local account = require "kdts.copy.account"
local core = require "kdts.core"
local digest = require "kdts.copy.digest"

---A row that will not arrive.
---@class kdts.Reject
---@field values (string|false)[] by slot
---@field column? kdts.ColumnPlan
---@field reason string
---@field fault? kdts.Fault

---@class kdts.Pipeline
---@field table kdts.TablePlan
---@field converter kdts.Converter
---@field hasher kdts.Hasher of whole converted rows
local Pipeline = {}
Pipeline.__index = Pipeline

---@param plan kdts.Plan
---@param table_plan kdts.TablePlan
---@return kdts.Pipeline
function Pipeline.new(plan, table_plan)
  local converted, hashed = {}, {}
  for index, column in ipairs(table_plan.columns) do
    converted[index] = { slot = column.slot, rule = column.rule, constant = column.constant }
    hashed[index] = { slot = column.slot, opaque = column.rule.opaque }
  end
  return setmetatable({
    table = table_plan,
    converter = core.converter(converted, plan.source_timezone),
    hasher = core.hasher(hashed),
  }, Pipeline)
end

---@param table_plan kdts.TablePlan
---@param refusals kdts.Refusal[]
---@return kdts.Reject[]
function Pipeline.rejects_of(table_plan, refusals)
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

---Leaves in the batch the rows to write, and accounts for all the others.
---@param batch kdts.Batch
---@param into kdts.Account
---@param on_reject? fun(reject: kdts.Reject)
function Pipeline:process(batch, into, on_reject)
  local columns = self.table.columns
  into.read = into.read + #batch
  local refusals = self.converter:convert(batch)
  into.rejected = into.rejected + #refusals
  if on_reject then
    for _, reject in ipairs(Pipeline.rejects_of(self.table, refusals)) do
      on_reject(reject)
    end
  end
  for index, count in ipairs(self.converter:rounded()) do
    account.change(into, columns[index].name, "rounded to fit " .. columns[index].type, count)
  end
  into.sent = digest.add(into.sent, self.hasher:digest(batch))
end

return Pipeline
