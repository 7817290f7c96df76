-- Runs a job for a person or a script at the command line.
local interview = require "kdts.interview"
local outcome = require "kdts.cli.outcome"
local workflow = require "kdts.workflow"

---@param job kdts.Job
---@return integer exit_code, kdts.Result
return function(job)
  local result = workflow.run(job)
  -- Only a server knows whether it wants a password. Before a plan exists, nothing was written.
  while result.error and not result.plan and interview.password(job, result.error) do
    result = workflow.run(job)
  end
  return outcome.report(job, result), result
end
