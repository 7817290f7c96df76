-- Runs one of the recipe's before_ and after_ hooks, if it has it.
local errors = require "kdts.base.errors"

---@param job kdts.Job
---@param name string
---@param result kdts.Result
return function(job, name, result)
  local hook = job.hooks and job.hooks[name]
  if hook then
    local ok, err = errors.try(hook, { job = job, plan = result.plan, result = result })
    if not ok then
      err.message = ("the %s hook failed: %s"):format(name, err.message)
      error(err, 0)
    end
  end
end
