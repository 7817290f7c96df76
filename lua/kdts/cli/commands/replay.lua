local output = require "kdts.base.output"
local run_command = require "kdts.cli.run_command"

local RECIPE = { name = "recipe", value = "FILE", help = "Use this recipe in place of the run's." }
local REREAD = { name = "reread", help = "Read the rows from the source again, by their keys." }

---@type kdts.Command
return {
  usage = "replay [RUN]",
  summary = "Send a run's rejected rows again, after a fix; by default the latest run's.",
  options = {
    run_command.group("Connections", "source", "target", "source-password-file",
      "target-password-file"),
    run_command.group("Fixes", RECIPE, "repair", REREAD),
    run_command.group("Running", "yes", "dry-run", "no-verify", "jobs", "max-rejects"),
    run_command.group("Output", "json", "verbose", "help"),
  },
  run = run_command.runner(function(options, id)
    local replay = require "kdts.workflow.replay"
    local found = replay.find(id, options.reread)
    local run <close> = found.run
    if not next(found.files) then
      output.for_people(options):line(("Run %s has no rejected rows to replay."):format(run.id))
      if options.json then
        output.stdout:json(require("kdts.workflow.terminal.document").of { status = "done",
          tables = {} })
      end
      return 0
    end
    if options.json then
      require("kdts.cli.script").divert_stdout()
    end
    -- A name that is no file here may be a stock recipe's.
    options.recipe = options.recipe
      and (require("kdts.core").system.real_path(options.recipe) or options.recipe)
    local _ <close> = run_command.enter(run, options)
    return (require "kdts.cli.migrate"(replay.prepare(found, options)))
  end),
}
