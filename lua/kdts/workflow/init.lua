-- The path of every migration: inspect, plan, gates, schema, copy, verify.
local backends = require "kdts.backends"
local call_hook = require "kdts.workflow.call_hook"
local errors = require "kdts.base.errors"
local gates = require "kdts.workflow.gates"
local plan_file = require "kdts.workflow.plan_file.storage"
local plan_view = require "kdts.workflow.terminal.plan_view"
local planner = require "kdts.plan"
local run_settings = require "kdts.engine.runs.settings"
local runs = require "kdts.engine.runs"
local source_roles = require "kdts.plan.source_roles"
local steps = require "kdts.workflow.steps"
local wizard = require "kdts.workflow.terminal.wizard"

local workflow = {}

---What is checked while a saved plan is planned again. Each may raise.
---@class kdts.PlanChecks
---@field stored? kdts.Plan names the KDTS server, the only one that may get the passwords
---@field listing fun(listing: kdts.TableListing[])
---@field catalog fun(catalog: kdts.Catalog)
---@field plan fun(plan: kdts.Plan)

---@param job kdts.Job
---@param backend kdts.Backend
---@param result kdts.Result gets the plan
---@return kdts.Catalog
local function make_plan(job, backend, result)
  local checks = job.checks
  backend:test_connections(checks and checks.stored)
  call_hook(job, "before_plan", result)
  local listing = backend:list_tables()
  if checks then checks.listing(listing) end
  wizard.tables(job, listing)
  local catalog = backend:catalog(planner.choose_tables(job, listing))
  if checks then checks.catalog(catalog) end
  wizard.roles(job, catalog)
  local plan
  repeat
    plan = planner.build(job, catalog)
    backend:review(plan)
  until not source_roles.learn(job, catalog, plan)
  if checks then checks.plan(plan) end
  result.plan = plan
  call_hook(job, "after_plan", result)
  return catalog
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
---@param catalog kdts.Catalog
---@param result kdts.Result with its plan
local function carry_out(job, backend, catalog, result)
  local plan = assert(result.plan)
  local function as_file()
    local document = require "kdts.workflow.plan_file.document"
    return require "kdts.workflow.plan_file.layout"(document.of(job, plan, catalog))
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
  local run <close> = runs.create(plan, run_settings.of(job))
  steps.execute(job, backend, run, result)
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
    errors.add_hint(err, result.run
      and ("Run %s is as it was, and can be resumed."):format(result.run)
      or "Nothing was written, so there is no run to resume.")
  end
  return result
end

---Plans a migration and runs it. Never raises.
---@param job kdts.Job
---@return kdts.Result
function workflow.run(job)
  return result_of(function(result)
    wizard.connections(job)
    local backend <close> = open_backend(job, result)
    carry_out(job, backend, make_plan(job, backend, result), result)
  end)
end

---Plans from `job.inspection`, with no connection. Never raises.
---@param job kdts.Job a dry run
---@return kdts.Result
function workflow.plan_offline(job)
  return result_of(function(result)
    local backend = require("kdts.workflow.plan_file.inspection").open(job)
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
    wizard.connections(job)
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
  run_settings.bind(job, plan)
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
    job.resume_on = job.resume_on or run:get("servers")
    local backend <close> = reopen_backend(job, run.plan, result)
    backend:reopen(run)
    run:set("status", nil)
    steps.execute(job, backend, run, result)
  end)
end

return workflow
