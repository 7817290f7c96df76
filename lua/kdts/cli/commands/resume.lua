local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local run_command = require "kdts.cli.run_command"

local SKIP = { name = "skip", value = "TABLE", type = "repeated", help = "Give this table up." }
local SERVERS = {
  name = "kdts",
  key = "resume_on",
  value = "URL",
  type = "repeated",
  help = "A KDTS server to go on with, in place of the run's. Repeat it for more.",
}

---@param options table
---@param run kdts.Run
---@return integer exit_code of the run
local function report_finished(options, run)
  local status = require("kdts.workflow.status").of(run)
  status.notes = data.join(status.notes, "It has finished already.")
  require("kdts.workflow.terminal.run_view").report(options, status)
  return require("kdts.workflow.terminal.outcome").EXIT_CODES[run:get("status")]
end

---@type kdts.Command
return {
  usage = "resume [RUN]",
  summary = "Go on with a run that stopped; by default the latest.",
  options = {
    run_command.group("Connections", "source", "target", "source-password-file",
      "target-password-file", SERVERS, run_command.SET),
    run_command.group("Running", "yes", "jobs", "max-rows-per-second", "max-bytes-per-second",
      "max-rejects", "max-reject-fraction", run_command.CUT_SQL, "detach", SKIP,
      run_command.CONFIRM),
    run_command.group("Output", "json", "verbose", "help"),
  },
  run = run_command.runner(function(options, id)
    local run_settings, run =
      require "kdts.engine.runs.settings", require("kdts.engine.runs").find(id)
    if run:is_finished() then
      return report_finished(options, run)
    end
    if require("kdts.engine.runs.chain").link(run) then
      errors.raise("usage", ("run %s is a replay"):format(run.id),
        "Go on with: kdtslua replay " .. run.id)
    elseif options.resume_on and run.plan.via ~= "kdts" then
      errors.raise("usage", ("--kdts: run %s does not go through KDTS"):format(run.id))
    elseif options.json then
      require("kdts.cli.script").divert_stdout()
    end
    options.secret_options, options.set = run_command.secret_options(options.set), nil
    local _ <close> = run_command.enter(run, options)
    local function resume(job) return require("kdts.workflow").resume(job, run) end
    return (require "kdts.cli.migrate"(run_settings.job(run.plan, run.settings, options), resume))
  end),
}
