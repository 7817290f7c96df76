-- The command line as data, read from the tables that parsing and --help follow.
local data = require "kdts.base.data"
local load_recipe = require "kdts.recipe.load"
local option_values = require "kdts.recipe.option_values"
local recipe_options = require "kdts.cli.recipe_options"

-- What a placeholder stands for, where a shell can offer it.
local KINDS = { FILE = "file", PLAN = "file", DIR = "folder", RECIPE = "recipe" }

local function flatten(groups)
  local options = {}
  for _, group in ipairs(groups) do
    for _, option in ipairs(group) do
      -- A source may be a file's path.
      local kind = option.name == "source" and "file" or KINDS[option.value]
      options[#options + 1] = data.overlay(option, { kind = kind })
    end
  end
  return options
end

local function describe_command(name)
  local command = require("kdts.cli.commands." .. name)
  return {
    name = name,
    usage = command.usage,
    summary = command.summary,
    groups = command.options,
    options = flatten(command.options),
    argument = KINDS[command.usage:match "%u+"],
  }
end

local function describe_recipe(name)
  local declared = {}
  local migration = load_recipe(name, function(declarations)
    declared = data.overlay(declared, declarations)
    return option_values.of(declarations, {})
  end)
  local options = flatten { recipe_options.group(declared, {}) }
  return { name = name, summary = migration.description, options = options }
end

local function map(names, describe)
  local described = {}
  for index, name in ipairs(names) do
    described[index] = describe(name)
  end
  return described
end

return {
  version = require("kdts.core").version,
  -- The first is the default.
  commands = map(require("kdts.cli").COMMANDS, describe_command),
  recipes = map(data.names(require("kdts.bundle").recipes), describe_recipe),
}
