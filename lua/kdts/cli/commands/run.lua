local options = require "kdts.recipe.options"

---@type kdts.Command
return {
  usage = "RECIPE",
  summary = "Run a Lua script, or a stock recipe by its name. If it returns a migration, run that.",
  options = {
    options.connections,
    options.selection,
    options.layout,
    options.running,
    options.catching_up,
    options.general,
  },
  run = function(self, args)
    local job = require("kdts.cli.script").load_job(self, args)
    return job and require("kdts.cli.migrate")(job) or 0
  end,
}
