-- What --catch-up and --follow mean for a job.
local errors = require "kdts.base.errors"

---Raises a "usage" error if the job cannot be a catch-up.
---@param job kdts.Job is changed
---@param other_work? function that the command does in place of a run
---@return (fun(job: kdts.Job): kdts.Result)? work nil for the workflow itself
return function(job, other_work)
  local function refuse(is_wrong, message, hint)
    if is_wrong then errors.raise("usage", message, hint) end
  end
  refuse(other_work, "--catch-up, --follow and --interval are only for running a recipe or a plan")
  refuse(job.interval and not job.follow, "--interval is only for --follow")
  refuse(job.interval and job.interval <= 0, "--interval takes a number of seconds above 0")
  refuse(job.via == "kdts", "the kdts backend cannot catch up",
    "Use --via builtin, also for tables that KDTS loaded.")
  refuse(job.mode == "schema", "--mode schema copies no rows, so it cannot catch up")
  refuse(job.plan_file, "the plan of a catch-up cannot be saved", "See it with --dry-run.")
  refuse(job.if_exists == "replace" and job.locate { "if_exists" } == "--if-exists",
    "a catch-up keeps the tables, so it cannot replace them", "Leave out --if-exists replace.")
  job.catch_up, job.via, job.mode, job.if_exists = true, "builtin", "full", "append"
  return job.follow and require "kdts.workflow.follow" or nil
end
