-- The steps of a run that write and verify, and the record of how they ended.
local call_hook = require "kdts.workflow.call_hook"
local core = require "kdts.core"
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local secrets = require "kdts.base.secrets"

local steps = {}

---@param run kdts.Run
---@param tables kdts.TableResult[]
---@return "done"|"differs"|"unverified"
function steps.status_of(run, tables)
  -- What one share cannot prove of its rows, the last share does.
  local needs_verdict = run.plan.verify and run.plan.mode ~= "schema" and not run.plan.shard
  local status = run:get("incomplete") and "differs" or "done"
  for _, each in ipairs(tables) do
    if each.verified == false or (each.rejected or 0) > 0 then
      return "differs"
    elseif status == "done" and each.verified == nil and needs_verdict then
      status = "unverified"
    end
  end
  return status
end

---@param job kdts.Job
---@param backend kdts.Backend
---@param run kdts.Run
---@param result kdts.Result
local function take_steps(job, backend, run, result)
  local function step(name, work)
    run:once("step", name, function()
      call_hook(job, "before_" .. name, result)
      local started = core.system.now()
      work(backend, run)
      result.step_seconds[name] = core.system.now() - started
      result.tables = backend:results(run)
      call_hook(job, "after_" .. name, result)
      return true
    end)
    errors.check_interrupt()
  end
  local has_rows = run.plan.mode ~= "schema"
  backend:prepare(run)
  step("schema", backend.create_schema)
  if has_rows then
    step("copy", backend.copy)
  end
  backend:finish_schema(run)
  if has_rows and run.plan.verify then
    step("verify", backend.verify)
  end
  backend:run_post_sql(run)
  for _, note in ipairs(job.shortfall and job.shortfall(run.plan, backend:results(run)) or {}) do
    run:note(note)
    run:set("incomplete", true)
  end
end

---@param run kdts.Run
---@param err kdts.Error
---@return string
local function way_on(run, err)
  local when = err.kind == "interrupted" and "" or " once the cause is fixed"
  if run.plan.shard then
    return ("The same command goes on with this share%s, on any machine."):format(when)
  end
  return ("The run can be resumed%s: kdtslua resume %s"):format(when, run.id)
end

---@param run kdts.Run
---@param err kdts.Error
---@param result kdts.Result
local function record_stop(run, err, result)
  if err.kind == "detached" then
    result.status = "detached"
    result.notes = data.join(result.notes, err.message, err.hint)
    return
  end
  -- Exit code 2 promises that nothing was written. A backend's gates come before its writes.
  result.status, result.error = err.kind == "usage" and "failed" or errors.status(err), err
  errors.add_hint(err, way_on(run, err))
end

---@param job kdts.Job
---@param backend kdts.Backend
---@param run kdts.Run acquired
---@param result kdts.Result
function steps.execute(job, backend, run, result)
  local started, was_trapped = core.system.now(), core.process.trap_interrupts(true)
  result.run, result.step_seconds = run.id, {}
  local ok, err = errors.try(take_steps, job, backend, run, result)
  core.process.trap_interrupts(was_trapped)
  result.tables, result.notes = backend:results(run), run:get("notes")
  result.seconds, result.bottleneck = core.system.now() - started, run:get("bottleneck")
  if ok then
    result.status = steps.status_of(run, result.tables)
  else
    record_stop(run, err, result)
  end
  errors.try(run.set, run, "ended", {
    at = os.date("!%Y-%m-%d %H:%M:%S"),
    status = result.status,
    error = result.error and secrets.scrub(result.error.message),
  })
  errors.try(run.set, run, "status", result.status)
end

return steps
