local api = require "kdts.workflow.api"
local errors = require "kdts.base.errors"
local run_command = require "kdts.cli.run_command"

---@type kdts.Command
return {
  usage = "apply PLAN",
  summary = "Check a saved plan again, and run it. --target rehearses it elsewhere.",
  options = require("kdts.recipe.options").apply,
  run = run_command.runner(function(options, path)
    if not path then
      errors.raise("usage", "no plan is named", "Usage: kdtslua apply PLAN")
    end
    return api.apply(path, options).exit_code
  end),
}
