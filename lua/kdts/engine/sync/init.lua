-- Makes the target's tables equal to the source's. Its plan is a comparison, which is all that
-- `verify` wants of it; a repair goes on to change the rows that the plan counts, and no others.
local cascades = require "kdts.connectors.sql.cascades"
local choices = require "kdts.engine.preflight.choices"
local copy = require "kdts.engine.copy"
local data = require "kdts.base.data"
local differences = require "kdts.engine.sync.differences"
local errors = require "kdts.base.errors"
local extra_rows = require "kdts.engine.sync.extra_rows"
local preflight = require "kdts.engine.preflight"
local rows = require "kdts.engine.sync.rows"
local schedule = require "kdts.engine.copy.schedule"
local table_result = require "kdts.engine.table_result"
local text = require "kdts.base.text"

---@alias kdts.Changes { missing: integer, changed: integer, extra: integer }

---@class kdts.SyncMethod: kdts.WriteMethod
local sync = {}

---@param found kdts.Difference[]?
---@return kdts.Changes?
local function changes_in(found)
  local changes = { missing = 0, changed = 0, extra = 0 }
  for _, difference in ipairs(found or {}) do
    changes[difference.kind] = changes[difference.kind] and difference.count
  end
  return changes.missing + changes.changed + changes.extra > 0 and changes or nil
end

---@param plan kdts.Plan
---@return integer[] numbers of the tables to change, parents first
local function changing(plan)
  local numbers = {}
  for _, number in ipairs(data.join(table.unpack(schedule.waves(plan.tables)))) do
    numbers[#numbers + 1] = plan.tables[number].changes and number or nil
  end
  return numbers
end

---`verify` names rows by the source's key even where the target has none, and then no row can be
---overwritten. Such a table is compared again as keyless, so that the plan counts what is deleted.
---@param connections kdts.Connections
---@param plan kdts.Plan
local function count_changes(connections, plan)
  local keyless = {}
  for number, table_plan in ipairs(plan.tables) do
    local name = table_plan.name
    table_plan.changes = changes_in(table_plan.checked.differences)
    if table_plan.changes and plan.engine == "relational" and table_plan.primary_key
      and not (rows.has_key(table_plan) and connections:target():existing({ name })[name].key) then
      keyless[#keyless + 1], table_plan.primary_key = number, nil
    end
  end
  for number, comparison in pairs(differences.compare(connections, plan, keyless)) do
    plan.tables[number].changes = changes_in(comparison.differences)
  end
end

---A key is never overwritten, but another unique column may be, and its new value would cascade.
---@param target kdts.Target
---@param plan kdts.Plan
---@param table_plan kdts.TablePlan
local function block_cascading_updates(target, plan, table_plan)
  local key = data.set(table_plan.primary_key)
  for _, reference in ipairs(table_plan.changes.changed > 0 and cascades(target, table_plan.name)
    or {}) do
    for _, column in ipairs(reference.updates and reference.parent_columns or {}) do
      plan.findings[#plan.findings + 1] = not key[column] and {
        code = "repair-cascades",
        blocks = true,
        table = table_plan.name,
        column = column,
        message = ("overwriting it could also change rows of %s, which refer to it")
          :format(reference.child),
        fix = "make that foreign key ON UPDATE NO ACTION for the repair",
      } or nil
    end
  end
end

function sync.review(connections, plan)
  choices.refuse_if_relational(connections.job, plan)
  differences.find(connections, plan)
  if connections.job.command == "verify" then return end
  count_changes(connections, plan)
  local trial = data.overlay(plan, { tables = {} })
  for index, number in ipairs(changing(plan)) do
    trial.tables[index] = plan.tables[number]
    block_cascading_updates(connections:target(), plan, plan.tables[number])
  end
  preflight.review(connections, trial, { target = false })
end

-- Its plan is never an earlier one.
function sync.check_data() return {} end

---Children lose their rows before parents do, and all do before a new row needs a unique value. A
---row that another refers to waits until that one has been deleted or overwritten.
function sync.copy(run, connections)
  local numbers, works, deleted = changing(run.plan), {}, {}
  ---@param is_last boolean
  local function delete(is_last)
    for index = #numbers, 1, -1 do
      local number = numbers[index]
      local left = run.plan.tables[number].changes.extra - (deleted[number] or 0)
      local ok, count = errors.try(extra_rows.delete, works[number], left)
      if not ok and (is_last or count.kind ~= "data") then error(count, 0) end
      deleted[number] = (deleted[number] or 0) + (ok and count or 0)
    end
  end
  for _, number in ipairs(numbers) do
    local scope = differences.scope(connections.job, run.plan.tables[number])
    works[number] = { run = run, connections = connections, number = number, scope = scope }
  end
  delete(false)
  for _, number in ipairs(numbers) do
    local table_plan, scope = run.plan.tables[number], works[number].scope
    connections:retrying(function()
      if not rows.has_key(table_plan) then return extra_rows.insert(works[number]) end
      -- A tag is set for its whole series, so only where the whole series was compared.
      rows.merge(run, connections, number, { table_plan.selection }, {
        most = { new = table_plan.changes.missing, updated = table_plan.changes.changed },
        sets_tags = not (scope.window or scope.shared),
      })
    end)
  end
  delete(true)
  copy.conclude(run)
  for _, number in ipairs(numbers) do
    local each, holders = table_result(run, number), works[number].holders
    run:note(("%s: repaired: %s added, %s overwritten, %s deleted"):format(each.name,
      text.number(each.new), text.number(each.updated), text.number(deleted[number])))
    if holders and deleted[number] < run.plan.tables[number].changes.extra then
      run:note(("%s: rows that only the target has were kept, since deleting them would also "
        .. "change the rows of %s that refer to them. Change those first, or add their table to "
        .. "the repair."):format(each.name, table.concat(holders, " or ")))
    end
  end
end

function sync.verify(run, connections)
  for number, comparison in pairs(differences.compare(connections, run.plan, changing(run.plan))) do
    run:set("compared", number, comparison)
  end
end

---@param run kdts.Run
---@param number integer
---@return kdts.TableResult result the latest comparison of the table
function sync.result(run, number)
  local table_plan, compared = run.plan.tables[number], run:get("compared", number)
  local result = compared and differences.result(table_plan, compared) or table_plan.checked
  return data.overlay(result, { reject_file = table_result(run, number).reject_file })
end

return sync
