---@type kdts.Command
return {
  usage = "check RECIPE",
  summary = "Read and convert every row, list what would fail, and write nothing.",
  options = require("kdts.cli.commands.run").options,
  needs_migration = true,
  run = function(self, args)
    local job = require("kdts.cli.script").load_job(self, args)
    return job and require("kdts.cli.migrate")(job, require("kdts.examine").check) or 0
  end,
}
