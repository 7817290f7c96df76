local run_command = require "kdts.cli.run_command"
local saved_plan = require "kdts.cli.saved_plan"

---@type kdts.Command
return {
  usage = "apply PLAN",
  summary = "Check a saved plan again, and run it. --target rehearses it elsewhere.",
  options = {
    saved_plan.CONNECTIONS,
    run_command.group("Running", "if-exists", "yes", "dry-run", "no-verify", "jobs",
      "max-rows-per-second", "max-bytes-per-second", "detach"),
    require("kdts.cli.options").catching_up,
    run_command.group("Output", "output", "json", "verbose", "help"),
  },
  run = run_command.runner(function(options, path)
    if not path then
      require("kdts.errors").raise("usage", "no plan is named", "Usage: kdtslua apply PLAN")
    end
    return (require "kdts.cli.migrate"(saved_plan.job(path, options)))
  end),
}
