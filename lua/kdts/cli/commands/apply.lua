local errors = require "kdts.base.errors"
local run_command = require "kdts.cli.run_command"
local saved_plan = require "kdts.cli.plan_file"

local SHARD = { name = "shard", value = "I/N", help = "Run share I of N. I counts from 0." }

---@type kdts.Command
return {
  usage = "apply PLAN",
  summary = "Check a saved plan again, and run it. --target rehearses it elsewhere.",
  options = {
    saved_plan.CONNECTIONS,
    run_command.group("Running", "if-exists", "yes", "dry-run", "no-verify", "jobs",
      "max-rows-per-second", "max-bytes-per-second", "detach"),
    require("kdts.recipe.options").catching_up,
    run_command.group("On several machines", SHARD, "max-rejects", "max-reject-fraction",
      run_command.CUT_SQL),
    run_command.group("Output", "output", "json", "verbose", "help"),
  },
  run = run_command.runner(function(options, path)
    if not path then
      errors.raise("usage", "no plan is named", "Usage: kdtslua apply PLAN")
    end
    return (require "kdts.cli.migrate"(saved_plan.job(path, options)))
  end),
}
