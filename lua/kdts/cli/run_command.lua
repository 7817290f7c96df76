-- What the commands share: groups of options, and the reading of a line that runs no script.
local errors = require "kdts.base.errors"
local shared = require "kdts.recipe.options"
local system = require("kdts.core").system

local run_command = {}

---@type kdts.Option
run_command.CONFIRM = { name = "confirm", value = "YES", help = "Stands for the typed YES." }

---@type kdts.Option
run_command.CUT_SQL = {
  name = "cut-sql",
  choices = { "repeat", "skip" },
  help = "What to do with pre or post SQL that was cut short.",
}

---@type kdts.Option
run_command.SET = {
  name = "set",
  value = "NAME=VALUE",
  type = "repeated",
  help = "A recipe's option that was not stored, being a secret.",
}

---@param pairs_given? string[]
---@return table<string, string>
function run_command.secret_options(pairs_given)
  local values = {}
  for _, pair in ipairs(pairs_given or {}) do
    local name, value = pair:match("^([%w_-]+)=(.*)$")
    if not name then
      errors.raise("usage", "--set takes NAME=VALUE")
    end
    values[name], values[name:gsub("-", "_")] = value, value
    system.hide_argument(pair)
  end
  return values
end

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

---Enters the folder that a run was started in.
---@param run kdts.Run
---@param options table its password files are still found from here
---@return table visit goes back when it is closed
function run_command.enter(run, options)
  for _, key in ipairs { "source_password_file", "target_password_file" } do
    if options[key] and not options[key]:find("^/") then
      options[key] = require("lfs").currentdir() .. "/" .. options[key]
    end
  end
  return require("kdts.engine.runs.settings").enter(run)
end

---Makes a command's `run`, which answers --help itself. It admits one word beside the options if
---the usage has a placeholder in capitals, such as RUN or PLAN.
---@param work fun(options: table, word: string?): integer
---@return fun(self: kdts.Command, args: string[]): integer
function run_command.runner(work)
  return function(self, args)
    local options, positions = require("kdts.cli.parse").read(args, self.options)
    if options.help then
      require("kdts.cli.help").command(self.usage .. " [options]", self.summary, self.options)
      return 0
    elseif #positions > (self.usage:find("%u") and 1 or 0) then
      errors.raise("usage", "there is a stray word", "Usage: kdtslua " .. self.usage)
    end
    options.interactive = require("kdts.base.prompt").available()
    return work(options, args[positions[1]])
  end
end

return run_command
