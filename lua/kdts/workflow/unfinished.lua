-- Where a table is in the way because a run stopped while filling it, the fix is to resume.
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local existing = require "kdts.plan.existing"
local fix = require "kdts.base.fix"
local runs = require "kdts.engine.runs"

-- Each is read whole, and a folder may hold thousands.
local MOST_RUNS = 20

---@param plan kdts.Plan
---@return table<string, kdts.Run> by table, the last run that was to write it on this target
local function last_writers(plan)
  local ids, writers = runs.ids(), {}
  for index = math.max(#ids - MOST_RUNS, 0) + 1, #ids do
    local is_read, run = errors.try(runs.load, ids[index])
    local is_here = is_read and run.plan.target.url == plan.target.url
    for _, each in ipairs(is_here and run.plan.tables or {}) do writers[each.name] = run end
  end
  return writers
end

---Rewrites the advice of those findings.
---@param job kdts.Job
---@param plan kdts.Plan
return function(job, plan)
  local in_the_way = data.group(plan.findings, "code")["table-exists"]
  local writers = in_the_way and last_writers(plan)
  for _, finding in ipairs(in_the_way or {}) do
    local run = writers[finding.table]
    local is_same_load = run and run.plan.source.url == plan.source.url
      and run.plan.write == "insert" and not run.plan.shard
    if is_same_load and run:is_active() then
      fix.attach(finding, ("run %s is filling it now; wait for that"):format(run.id))
    elseif is_same_load and not run:is_finished() then
      fix.attach(finding, fix.advice("run %s stopped before it had filled it: %s goes on from "
        .. "there; %s starts again", run.id, run:way_on(), existing.replace(job)))
    end
  end
end
