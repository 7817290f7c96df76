-- The path of every migration: inspect, plan, gates, schema, copy, verify.
local backends = require "kdts.backends"
local core = require "kdts.core"
local data = require "kdts.data"
local errors = require "kdts.errors"
local gates = require "kdts.gates"
local interview = require "kdts.interview"
local origin = require "kdts.runs.origin"
local plan_file = require "kdts.runs.plan_file"
local plan_view = require "kdts.ui.plan_view"
local planner = require "kdts.plan"
local runs = require "kdts.runs"
local secrets = require "kdts.secrets"
local source_roles = require "kdts.plan.source_roles"

local workflow = {}

---What is checked while a saved plan is planned again. Each may raise.
---@class kdts.PlanChecks
---@field stored? kdts.Plan names the KDTS server, the only one that may get the passwords
---@field listing fun(listing: kdts.TableListing[])
---@field survey fun(survey: kdts.Survey)
---@field plan fun(plan: kdts.Plan)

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
---@return kdts.Survey
local function make_plan(job, backend, result)
  local checks = job.checks
  backend:test_connections(checks and checks.stored)
  call_hook(job, "before_plan", result)
  local listing = backend:list_tables()
  if checks then checks.listing(listing) end
  interview.tables(job, listing)
  local survey = backend:survey(planner.choose_tables(job, listing))
  if checks then checks.survey(survey) end
  interview.roles(job, survey)
  local plan
  repeat
    plan = planner.build(job, survey)
    backend:review(plan)
  until not source_roles.learn(job, survey, plan)
  if checks then checks.plan(plan) end
  result.plan = plan
  call_hook(job, "after_plan", result)
  return survey
end

---@param run kdts.Run
---@param tables kdts.TableResult[]
---@return "done"|"differs"|"unverified"
function workflow.status_of(run, tables)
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
    run:record("incomplete", true)
  end
end

---@param err kdts.Error
---@param line string
local function add_hint(err, line)
  err.hint = table.concat(data.join(err.hint, line), "\n")
end

---@param run kdts.Run
---@param err kdts.Error
---@return string
local function way_on(run, err)
  local when = err.kind == "interrupted" and "" or " once the cause is fixed"
  if run.plan.share then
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
  add_hint(err, way_on(run, err))
end

---@param job kdts.Job
---@param backend kdts.Backend
---@param run kdts.Run acquired
---@param result kdts.Result
local function execute(job, backend, run, result)
  local started, was_trapped = core.system.now(), core.process.trap_interrupts(true)
  result.run, result.step_seconds = run.id, {}
  local ok, err = errors.try(take_steps, job, backend, run, result)
  core.process.trap_interrupts(was_trapped)
  result.tables, result.notes = backend:results(run), run.facts.notes
  result.seconds, result.bottleneck = core.system.now() - started, run.facts.bottleneck
  if ok then
    result.status = workflow.status_of(run, result.tables)
  else
    record_stop(run, err, result)
  end
  errors.try(run.record, run, "ended", {
    at = os.date("!%Y-%m-%d %H:%M:%S"),
    status = result.status,
    error = result.error and secrets.scrub(result.error.message),
  })
  errors.try(run.record, run, "status", result.status)
end

---@param job kdts.Job
---@param result kdts.Result
---@return kdts.Backend
local function open_backend(job, result)
  local backend = backends.open(job)
  result.via = backend.via
  if backend.via ~= "kdts" and (job.detach or job.skip) then
    backend:close()
    errors.raise("usage", ("--%s is only for a run through KDTS, and this one is builtin")
      :format(job.detach and "detach" or "skip"))
  end
  return backend
end

---@param job kdts.Job
---@param backend kdts.Backend
---@param survey kdts.Survey
---@param result kdts.Result with its plan
local function carry_out(job, backend, survey, result)
  local plan = assert(result.plan)
  local function as_file()
    return require "kdts.saved.layout"(require("kdts.saved.document").of(job, plan, survey))
  end
  backend:announce(plan)
  plan_view.show(job, plan)
  if job.plan_file then
    plan_file.save(job.plan_file, "plan", as_file())
  end
  if job.dry_run then
    return gates.check_findings(plan)
  end
  gates.pass(job, plan, as_file)
  local run <close> = runs.create(plan, origin.of(job))
  execute(job, backend, run, result)
end

---@param work fun(result: kdts.Result)
---@return kdts.Result
local function result_of(work)
  local result = { status = "planned", tables = {} }
  local ok, err = errors.try(work, result)
  if not ok then
    result.status, result.error = errors.status(err), err
  end
  if result.status == "failed" and not result.seconds then
    add_hint(err, result.run and ("Run %s is as it was, and can be resumed."):format(result.run)
      or "Nothing was written, so there is no run to resume.")
  end
  return result
end

---Plans a migration and runs it. Never raises.
---@param job kdts.Job
---@return kdts.Result
function workflow.run(job)
  return result_of(function(result)
    interview.connections(job)
    local backend <close> = open_backend(job, result)
    carry_out(job, backend, make_plan(job, backend, result), result)
  end)
end

---Plans from `job.inspection`, with no connection. Never raises.
---@param job kdts.Job a dry run
---@return kdts.Result
function workflow.plan_offline(job)
  return result_of(function(result)
    local backend = require("kdts.saved.inspection").open(job)
    result.via = backend.via
    carry_out(job, backend, make_plan(job, backend, result), result)
  end)
end

---Plans a migration, for `work` to read by. Never raises.
---@param job kdts.Job
---@param work fun(connections: kdts.Connections, result: kdts.Result)
---@return kdts.Result
function workflow.examine(job, work)
  return result_of(function(result)
    interview.connections(job)
    local backend <close> = open_backend(job, result)
    make_plan(job, backend, result)
    work((backend --[[@as kdts.BuiltinBackend]]).connections, result)
  end)
end

---@param job kdts.Job
---@param plan kdts.Plan
---@param result kdts.Result
---@return kdts.Backend that made the plan, with its connections tested
local function reopen_backend(job, plan, result)
  origin.bind(job, plan)
  local backend = open_backend(job, result)
  local ok, err = errors.try(backend.test_connections, backend, plan, true)
  if not ok then
    backend:close()
    error(err, 0)
  end
  result.plan = plan
  return backend
end

---Goes on from where a run's journal ends. Never raises.
---@param job kdts.Job for the same two databases; gives passwords, hooks and --yes
---@param run kdts.Run
---@return kdts.Result
function workflow.resume(job, run)
  return result_of(function(result)
    local _ <close> = run
    result.run = run.id
    run:acquire()
    job.resume_on = job.resume_on or run.facts.servers
    local backend <close> = reopen_backend(job, run.plan, result)
    backend:reopen(run)
    run:record("status", nil)
    execute(job, backend, run, result)
  end)
end

return workflow
