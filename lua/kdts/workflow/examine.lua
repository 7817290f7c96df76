-- `check` and `verify`: a migration's plan, used to read and never to write.
local choice = require "kdts.recipe.choice"
local choices = require "kdts.engine.preflight.choices"
local compare = require "kdts.engine.verify.compare"
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local findings_view = require "kdts.workflow.terminal.findings_view"
local gates = require "kdts.workflow.gates"
local mend = require "kdts.engine.sync"
local output = require "kdts.base.output"
local row_counts = require "kdts.engine.copy.counts"
local shape = require "kdts.rules.shape"
local text = require "kdts.base.text"
local verifications = require "kdts.engine.runs.verifications"
local workflow = require "kdts.workflow"

local examine = {}

---@param job kdts.Job
---@param result kdts.Result
local function conclude_check(job, result)
  local plan, rejected, unread = assert(result.plan), 0, 0
  for number, table_plan in ipairs(plan.tables) do
    result.tables[number] = table_plan.checked or { name = table_plan.name }
    rejected = rejected + (result.tables[number].rejected or 0)
    unread = unread + (table_plan.checked and 0 or 1)
  end
  findings_view.show(output.for_people(job), plan.findings, job.verbose)
  output.for_people(job):line()
  result.wording = { written = "To write" }
  gates.check_findings(plan)
  if unread > 0 then
    errors.raise("failed", "the rows cannot be checked, since only KDTS can read the source")
  end
  result.status = rejected > 0 and "differs" or "done"
  result.wording.verdict = ("Checked: %s would be rejected. Nothing was written.")
    :format(rejected > 0 and text.count(rejected, "row") or "no row")
end

---@param job kdts.Job
---@return kdts.Result
function examine.check(job)
  job.purpose, job.mode = "check", job.mode == "schema" and "full" or job.mode
  return workflow.examine(job, function(_, result) conclude_check(job, result) end)
end

---@param table_plan kdts.TablePlan with a range
---@param rules kdts.TableRules
---@return kdts.Window? window nil if the target does not hold the range's column as it was
local function window_of(table_plan, rules)
  local range = assert(table_plan.selection.range)
  local stored = data.by_name(table_plan.selection.table.columns)[range.column].type
  for _, column in ipairs(table_plan.columns) do
    local rule = column.rule
    local is_exact = shape.TIME_KINDS[rule.kind] and (rule.digits or 0) >= (stored.digits or 0)
      and (rule.kind ~= "date" or stored.kind == "date")
    if column.source_name == range.column and is_exact and not choices.is_computed(rules, column)
    then
      local form = (stored.kind == "instant" or rule.kind == "instant") and "instant" or "wall"
      return { column = column, from = (range.from or {})[form], to = (range.to or {})[form] }
    end
  end
end

---@param plan kdts.Plan
---@param table_plan kdts.TablePlan that the target lacks, or has in another shape
---@return kdts.TableResult
local function unlike_table(plan, table_plan)
  local notes = { table_plan.action == "create" and "the target has no such table" or nil }
  for _, finding in ipairs(plan.findings) do
    if finding.blocks and finding.table == table_plan.name then
      notes[#notes + 1] = (finding.column and finding.column .. ": " or "") .. finding.message
    end
  end
  local differences = { { kind = "table", count = 1, examples = {} } }
  return { name = table_plan.name, verified = false, notes = notes, differences = differences }
end

---@param table_plan kdts.TablePlan
---@param comparison kdts.Comparison
---@return kdts.TableResult
local function compared_table(table_plan, comparison)
  return data.overlay(row_counts.result(comparison.row_counts, table_plan), {
    written = comparison.found,
    verified = comparison.verified,
    notes = comparison.notes,
    differences = comparison.differences,
  })
end

---@param table_plan kdts.TablePlan
---@return string[]? names on the target of the source's primary key, if it is all copied
local function source_key_of(table_plan)
  local copied, names = {}, {}
  for _, column in ipairs(table_plan.columns) do
    copied[column.slot] = column.name
  end
  for index, part in ipairs(table_plan.source_key) do
    names[index] = copied[part.slot]
    if not names[index] then return nil end
  end
  return names[1] and names
end

---@param connections kdts.Connections
---@param plan kdts.Plan
---@param appended boolean
---@return table<integer, kdts.Comparison>
---@return table<integer, kdts.CompareScope>
local function compare_existing(connections, plan, appended)
  local numbers, scopes = {}, {}
  for number, planned in ipairs(plan.tables) do
    if planned.action == "append" then
      local rules = choice.rules_for(connections.job, planned.source_name)
      local range = planned.selection.range
      local window = range and window_of(planned, rules)
      -- The target rightly holds the other shards' rows.
      local is_part = planned.selection.table.shards ~= nil and (connections.job.vetoed ~= nil
        or connections.job.locate { "include" } == "--include")
      numbers[#numbers + 1] = number
      planned.primary_key = planned.primary_key or source_key_of(planned)
      plan.tables[number] = shape.keeping(planned, rules.duplicates)
      scopes[number] =
        { window = window, shared = is_part or not window and (appended or range ~= nil) }
    end
  end
  return compare.tables(connections, plan, { numbers = numbers, scopes = scopes }), scopes
end

---@param result kdts.Result
---@param compared table<integer, kdts.Comparison>
local function conclude_verify(result, compared)
  local plan, differing = assert(result.plan), 0
  for number, table_plan in ipairs(plan.tables) do
    result.tables[number] = compared[number] and compared_table(table_plan, compared[number])
      or unlike_table(plan, table_plan)
    differing = differing + (result.tables[number].verified and 0 or 1)
  end
  local all = text.count(#plan.tables, "table")
  result.status = differing > 0 and "differs" or "done"
  result.wording = {
    written = "On target",
    verdict = differing > 0 and ("Source and target differ in %d of %s."):format(differing, all)
      or ("Verified: source and target agree in %s."):format(all),
  }
end

---Mends the tables that differ, and compares those again.
---@param connections kdts.Connections
---@param result kdts.Result
---@param compared table<integer, kdts.Comparison>
---@param scopes table<integer, kdts.CompareScope>
local function repair(connections, result, compared, scopes)
  local mended, numbers = mend.run(connections, result, compared, scopes), {}
  for number in pairs(mended) do numbers[#numbers + 1] = number end
  local again = compare.tables(connections, result.plan, { numbers = numbers, scopes = scopes })
  conclude_verify(result, data.overlay(compared, again))
  for number, each in pairs(mended) do
    result.tables[number].reject_file = each.reject_file
  end
end

---@param job kdts.Job
---@return kdts.Result
function examine.verify(job)
  -- Planning an append takes the types and roles from the tables as they are.
  local if_exists = job.if_exists
  job.purpose, job.via, job.mode, job.if_exists = "verify", "builtin", "full", "append"
  local verified = workflow.examine(job, function(connections, result)
    local compared, scopes = compare_existing(connections, result.plan, if_exists == "append")
    conclude_verify(result, compared)
    if job.mend then repair(connections, result, compared, scopes) end
  end)
  job.if_exists = if_exists
  -- They are for a repair's report; the comparison has said all that concerns it.
  if verified.wording then verified.plan.findings = {} end
  if not verified.error then
    local ok, err = errors.try(verifications.record, verified)
    if not ok then
      verified.notes = data.join(verified.notes, "No report will show this: " .. err.message)
    end
  end
  return verified
end

return examine
