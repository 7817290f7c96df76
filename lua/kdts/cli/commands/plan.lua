---@type kdts.Command
return {
  usage = "plan RECIPE",
  summary = "Show what the migration would do, and write nothing. -o FILE saves the plan.",
  options = require("kdts.cli.commands.run").options,
  needs_migration = true,
  run = function(self, args)
    local job = require("kdts.cli.script").load_job(self, args)
    if not job then
      return 0
    end
    job.dry_run = true
    return (require("kdts.cli.migrate")(job))
  end,
}
