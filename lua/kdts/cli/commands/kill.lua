local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local option_groups = require "kdts.recipe.options"
local run_command = require "kdts.cli.run_command"

---@param run kdts.Run
local function stop(run)
  -- The process goes first, or it would start more scripts.
  local stopped = require "kdts.engine.runs.interrupt"(run)
  if run.plan.via == "kdts" then
    require("kdts.backends.kdts.run.control").kill(run)
  elseif not stopped then
    errors.raise("failed", ("process %s is still working on the run"):format(run:get("process")),
      "It may be on another machine, or another user's. Stop it there with Ctrl-C or kill.")
  end
end

---@type kdts.Command
return {
  usage = "kill [RUN]",
  summary = "Stop a run, after a typed YES. The rows that it wrote stay.",
  options = { option_groups.group("Options", "confirm", "json", "help") },
  run = run_command.runner(function(options, id)
    options.interactive = require("kdts.base.prompt").available()
    local run_status, run_view =
      require "kdts.workflow.status", require "kdts.workflow.terminal.run_view"
    local run <close> = require("kdts.engine.runs").find(id)
    local status = run_status.of(run)
    if status.status == "running" or status.has_live_scripts then
      run_view.show(require("kdts.base.output").stderr, status)
      require "kdts.engine.runs.confirm"(options, "The rows that were written stay.",
        "kill the run")
      stop(run)
      run:close()
      status = run_status.of(run)
    else
      status.notes = data.join(status.notes, "Nothing of it is running.")
    end
    run_view.report(options, status)
    return 0
  end),
}
