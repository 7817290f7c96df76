-- Runs a job for a person or a script at the command line.
local outcome = require "kdts.workflow.terminal.outcome"
local wizard = require "kdts.workflow.terminal.wizard"
local workflow = require "kdts.workflow"

---@param job kdts.Job
---@param work? fun(job: kdts.Job): kdts.Result default: plan it and run it
---@return integer exit_code, kdts.Result
return function(job, work)
  if job.catch_up or job.follow or job.interval then
    work = require "kdts.workflow.catch_up_request"(job, work)
  end
  work = work or workflow.run
  local result = work(job)
  -- Only a server knows whether it wants a password. Before a plan exists, nothing was written.
  while result.error and not result.plan and wizard.password(job, result.error) do
    result = work(job)
  end
  return outcome.report(job, result), result
end
