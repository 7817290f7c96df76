---@type kdts.Command
return {
  usage = "verify RECIPE",
  summary = "Compare source and target afresh, and name the rows and columns that differ.",
  options = require("kdts.cli.commands.run").options,
  needs_migration = true,
  run = function(self, args)
    local job = require("kdts.cli.script").load_job(self, args)
    return job and require("kdts.cli.migrate")(job, require("kdts.examine").verify) or 0
  end,
}
