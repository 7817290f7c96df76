local errors = require "kdts.base.errors"
local run_command = require "kdts.cli.run_command"

---@type kdts.Command
return {
  usage = "runs",
  summary = "List the runs, the latest last.",
  options = { run_command.group("Options", "json", "help") },
  run = run_command.runner(function(options)
    local runs, summaries = require "kdts.engine.runs", {}
    for _, id in ipairs(runs.ids()) do
      local ok, run = errors.try(runs.load, id)
      if ok then
        summaries[#summaries + 1] = require("kdts.workflow.status").summary(run)
      else
        require("kdts.base.output").stderr:paragraph("Left out: ", run.message, "warning")
      end
    end
    require("kdts.workflow.terminal.run_view").list(options, summaries)
    return 0
  end),
}
