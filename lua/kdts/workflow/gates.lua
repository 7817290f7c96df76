-- What stands between a plan and the first write. --yes answers the questions; it lifts no
-- blocking finding, and drops nothing that --if-exists replace did not ask for.
local errors = require "kdts.base.errors"
local output = require "kdts.base.output"
local plan_view = require "kdts.workflow.terminal.plan_view"
local prompt = require "kdts.base.prompt"
local text = require "kdts.base.text"

local gates = {}

local BACKUP_REMINDER = "Back up the target first: a migration is not undone if it stops half way."

---Raises a "gate" error if any finding blocks the plan.
---@param plan kdts.Plan
function gates.check_findings(plan)
  local blocking = {}
  for _, finding in ipairs(plan.findings) do
    blocking[#blocking + 1] = finding.blocks and finding or nil
  end
  local first = blocking[1]
  if first then
    local message = ("the plan has %s, so nothing was written\n%s%s%s"):format(
      text.count(#blocking, "blocking finding"),
      #blocking > 1 and "The first: " or "",
      first.table and first.table .. ": " or "",
      first.message
    )
    errors.raise("gate", message, first.fix and "Fix: " .. first.fix)
  end
end

---@param plan kdts.Plan
---@return string[] names of the tables and views that it drops
local function dropped_by(plan)
  local names = {}
  for _, table_plan in ipairs(plan.tables) do
    names[#names + 1] = table_plan.action == "replace" and table_plan.name or nil
  end
  for _, view in ipairs(plan.views) do
    names[#names + 1] = #view.drop > 0 and "view " .. view.name or nil
  end
  return names
end

---@param as_file fun(): string
---@param reason string
---@param fix? string
local function stop(as_file, reason, fix)
  local ok, saved = errors.try(require("kdts.engine.runs").save_plan, as_file)
  local note = ok and "The plan is saved in " .. saved or "It was not saved: " .. saved.message
  local hint = fix and fix .. "\n" .. note or note
  errors.raise("gate", reason .. "; nothing was written", hint)
end

---@param job kdts.Job
---@param plan kdts.Plan
---@return boolean
local function confirm_plan(job, plan)
  local before, after = plan_view.statements(plan)
  local question = plan.mode == "schema" and "Run this SQL?"
    or #before + #after > 0 and "Run this SQL and copy the rows?"
    or "Copy the rows?"
  if plan_view.sql_limit(job, plan) then
    output.stderr:line('Not all of the SQL is shown above; answer "show" to see it.')
    local answer = prompt.choose(question, { "yes", "no", "show" })
    if answer ~= "show" then
      return answer == "yes"
    end
    plan_view.show_sql(output.stderr, plan)
  end
  return prompt.confirm(question)
end

---Returns if the plan may run, and raises a "gate" error if not.
---@param job kdts.Job
---@param plan kdts.Plan
---@param as_file fun(): string the plan as it is saved, if it is not confirmed
function gates.pass(job, plan, as_file)
  gates.check_findings(plan)
  local dropped = dropped_by(plan)
  output.stderr:paragraph("", BACKUP_REMINDER)
  if #dropped > 0 then
    local warning = "--if-exists replace drops these, with all their rows: "
    output.stderr:paragraph("", warning .. text.clean(table.concat(dropped, ", ")), "warning")
  end
  if job.yes then
    return
  elseif not job.interactive then
    stop(as_file, "there is no terminal to confirm the plan at", "Add --yes to run it.")
  elseif #dropped > 0 and not prompt.confirm("Drop them?") or not confirm_plan(job, plan) then
    stop(as_file, "the plan was declined")
  end
end

return gates
