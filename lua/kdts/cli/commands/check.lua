---@type kdts.Command
return {
  usage = "check RECIPE",
  summary = "Convert every row, list what would fail, write nothing. RECIPE may be a saved plan.",
  options = require("kdts.cli.commands.run").options,
  needs_migration = true,
  run = function(self, args)
    local job = require("kdts.cli.plan_file").or_recipe(self, args)
    return job and require("kdts.cli.migrate")(job, require("kdts.workflow.examine").check) or 0
  end,
}
