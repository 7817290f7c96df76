-- What the commands on stored runs share.
local errors = require "kdts.errors"
local shared = require "kdts.cli.options"

local run_command = {}

---@type kdts.Option
run_command.CONFIRM = { name = "confirm", value = "YES", help = "Stands for the typed YES." }

---A group of some of the options that `kdtslua RECIPE` has.
---@param title string
---@param ... string|kdts.Option a name, or an option of the command's own
---@return kdts.OptionGroup
function run_command.group(title, ...)
  local known = {}
  for _, group in pairs(shared) do
    for _, option in ipairs(group) do
      known[option.name] = option
    end
  end
  local group = { title = title }
  for index, wanted in ipairs { ... } do
    group[index] = known[wanted] or wanted
  end
  return group
end

---@param work fun(options: table, id: string?): integer
---@return fun(self: kdts.Command, args: string[]): integer
function run_command.runner(work)
  return function(self, args)
    local options, positions = require("kdts.cli.parse").read(args, self.options)
    if options.help then
      require("kdts.cli.help").command(self.usage .. " [options]", self.summary, self.options)
      return 0
    elseif #positions > (self.usage:find("RUN") and 1 or 0) then
      errors.raise("usage", "there is a stray word", "Usage: kdtslua " .. self.usage)
    end
    options.interactive = require("kdts.ui.prompt").available()
    return work(options, args[positions[1]])
  end
end

return run_command
