-- The path of every migration: inspect, plan, gates, schema, copy, verify.
local backends = require "kdts.backends"
local core = require "kdts.core"
local errors = require "kdts.errors"
local gates = require "kdts.gates"
local interview = require "kdts.interview"
local plan_file = require "kdts.runs.plan_file"
local plan_view = require "kdts.ui.plan_view"
local planner = require "kdts.plan"
local runs = require "kdts.runs"

local workflow = {}

---@param job kdts.Job
---@param name string
---@param result kdts.Result
local function call_hook(job, name, result)
  local hook = job.hooks and job.hooks[name]
  if hook then
    local ok, err = errors.try(hook, { job = job, plan = result.plan, result = result })
    if not ok then
      err.message = ("the %s hook failed: %s"):format(name, err.message)
      error(err, 0)
    end
  end
end

---@param job kdts.Job
---@param backend kdts.Backend
---@param result kdts.Result gets the plan
local function make_plan(job, backend, result)
  backend:test_connections()
  call_hook(job, "before_plan", result)
  local listing = backend:list_tables()
  interview.tables(job, listing)
  local survey = backend:survey(planner.choose_tables(job, listing))
  interview.roles(job, survey)
  local plan = planner.build(job, survey)
  backend:review(plan)
  result.plan = plan
  call_hook(job, "after_plan", result)
end

---@param run kdts.Run
---@param tables kdts.TableResult[]
---@return "done"|"differs"|"unverified"
local function status_of(run, tables)
  local needs_proof = run.plan.verify and run.plan.mode ~= "schema"
  local status = run.facts.incomplete and "differs" or "done"
  for _, each in ipairs(tables) do
    if each.verified == false or (each.rejected or 0) > 0 then
      return "differs"
    elseif status == "done" and each.verified == nil and needs_proof then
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
    run:once("step/" .. name, function()
      call_hook(job, "before_" .. name, result)
      work(backend, run)
      result.tables = backend:results(run)
      call_hook(job, "after_" .. name, result)
      return true
    end)
    errors.check_interrupt()
  end
  local has_rows = run.plan.mode ~= "schema"
  step("schema", backend.create_schema)
  if has_rows then
    step("copy", backend.copy)
  end
  backend:finish_schema(run)
  if has_rows and run.plan.verify then
    step("verify", backend.verify)
  end
  backend:run_post_sql(run)
end

---@param job kdts.Job
---@param backend kdts.Backend
---@param run kdts.Run acquired
---@param result kdts.Result
local function execute(job, backend, run, result)
  local started, was_trapped = core.system.now(), core.process.trap_interrupts(true)
  result.run = run.id
  local ok, err = errors.try(take_steps, job, backend, run, result)
  core.process.trap_interrupts(was_trapped)
  result.tables, result.notes = backend:results(run), run.facts.notes
  result.seconds = core.system.now() - started
  if ok then
    result.status = status_of(run, result.tables)
  else
    -- Exit codes 2 and 3 promise that nothing was written.
    result.status, result.error = err.kind == "interrupted" and "interrupted" or "failed", err
  end
  errors.try(run.record, run, "status", result.status)
end

---@param job kdts.Job
---@param result kdts.Result
local function migrate(job, result)
  interview.connections(job)
  local backend <close> = backends.open(job)
  result.via = backend.via
  make_plan(job, backend, result)
  local plan = assert(result.plan)
  plan_view.show(job, plan)
  if job.plan_file then
    plan_file.save(job.plan_file, plan)
  end
  if job.dry_run then
    return gates.check_findings(plan)
  end
  gates.pass(job, plan)
  local run <close> = runs.create(plan)
  execute(job, backend, run, result)
end

---Never raises.
---@param job kdts.Job
---@return kdts.Result
function workflow.run(job)
  local result = { status = "planned", tables = {} }
  local ok, err = errors.try(migrate, job, result)
  if not ok then
    result.status, result.error = errors.status(err), err
  end
  return result
end

return workflow
