local run_command = require "kdts.cli.run_command"

---@type kdts.Command
return {
  usage = "status [RUN]",
  summary = "Show how far a run is; by default the latest.",
  options = { run_command.group("Options", "json", "help") },
  run = run_command.runner(function(options, id)
    local status = require("kdts.workflow.status").of(require("kdts.engine.runs").find(id))
    require("kdts.workflow.terminal.run_view").report(options, status)
    return 0
  end),
}
