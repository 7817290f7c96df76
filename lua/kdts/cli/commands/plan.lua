local data = require "kdts.base.data"

local OFFLINE = {
  title = "Offline",
  { name = "inspection", value = "FILE", help = "Plan from what inspect saved; do not connect." },
}

---@type kdts.Command
return {
  usage = "plan RECIPE",
  summary = "Show what the migration would do, and write nothing. -o FILE saves the plan.",
  options = data.join(require("kdts.cli.commands.run").options, { OFFLINE }),
  needs_migration = true,
  run = function(self, args)
    local job = require("kdts.cli.script").load_job(self, args)
    if not job then
      return 0
    end
    job.dry_run = true
    local work = job.inspection and require("kdts.workflow").plan_offline
    return (require("kdts.cli.migrate")(job, work))
  end,
}
