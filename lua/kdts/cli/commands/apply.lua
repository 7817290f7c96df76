local run_command = require "kdts.cli.run_command"

local RECIPE = { name = "recipe", value = "FILE", help = "Where the plan's recipe is now." }

---@type kdts.Command
return {
  usage = "apply PLAN",
  summary = "Check a saved plan again, and run it. --target rehearses it elsewhere.",
  options = {
    run_command.group("Connections", "source", "target", "source-password-file",
      "target-password-file", RECIPE, run_command.SET),
    run_command.group("Running", "if-exists", "yes", "dry-run", "no-verify", "jobs",
      "max-rows-per-second", "max-bytes-per-second", "detach"),
    run_command.group("Output", "output", "json", "verbose", "help"),
  },
  run = run_command.runner(function(options, path)
    if not path then
      require("kdts.errors").raise("usage", "no plan is named", "Usage: kdtslua apply PLAN")
    elseif options.json then
      require("kdts.cli.script").divert_stdout()
    end
    options.secret_options, options.set = run_command.secret_options(options.set), nil
    return (require "kdts.cli.migrate"(require("kdts.saved.apply").prepare(path, options)))
  end),
}
