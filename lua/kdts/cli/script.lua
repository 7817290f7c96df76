-- Loads the script that a command line names. Its words are the script's own, unless it declares
-- options or returns a migration.
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local files = require "kdts.recipe.files"
local help = require "kdts.cli.help"
local load = require "kdts.recipe.load"
local option_values = require "kdts.recipe.option_values"
local parse = require "kdts.cli.parse"
local recipe = require "kdts.recipe"
local recipe_options = require "kdts.cli.recipe_options"

local script = {}

---@class kdts.ScriptCall
---@field command kdts.Command
---@field name string
---@field args string[] without the name
---@field is_recipe boolean whether its text shows that it makes a migration
---@field drops_migration boolean whether it makes one in a bare statement
---@field declared table<string, table> its options so far
---@field description? string
---@field helped? boolean

---Sends what a recipe and its hooks print to stderr, so that stdout holds only the JSON document.
function script.divert_stdout()
  local execute = os.execute
  io.output(io.stderr)
  rawset(io, "stdout", io.stderr)
  rawset(os, "execute", function(line) return execute(line and "exec >&2\n" .. line) end)
  rawset(_G, "print", function(...)
    local words = table.pack(...)
    for index = 1, words.n do
      words[index] = tostring(words[index])
    end
    io.stderr:write(table.concat(words, "\t"), "\n")
  end)
end

---@param call kdts.ScriptCall
---@return boolean
local function wants_help(call)
  return data.has(call.args, "--help") or data.has(call.args, "-h")
end

---@param call kdts.ScriptCall
---@return kdts.OptionGroup[] the script's own first
local function groups_of(call)
  local built_in = call.command.options
  return { recipe_options.group(call.declared, built_in), table.unpack(built_in) }
end

---@param call kdts.ScriptCall
---@param groups kdts.OptionGroup[]
local function show_help(call, groups)
  local usage = call.command.usage:gsub("RECIPE", function() return call.name end)
  help.command(usage .. " [options]", call.description, groups)
  call.helped = true
end

---A recipe may declare more options later, as may one that it extends, so its command line is
---judged once it has loaded. Any other script is about to act, and is judged now.
---@param call kdts.ScriptCall
---@param declarations table
---@param description? string
---@return table<string, any>
local function declare(call, declarations, description)
  local own = recipe_options.group(declarations, call.command.options)
  call.declared = data.overlay(call.declared, declarations)
  call.description = call.description or description
  if not call.is_recipe and wants_help(call) then
    show_help(call, { groups_of(call)[1] })
    errors.raise("interrupted", "only help was asked for")
  elseif not call.is_recipe then
    parse.read(call.args, groups_of(call))
  end
  return option_values.of(declarations, (parse.read(call.args, { own }, true)))
end

---@param call kdts.ScriptCall
---@return table<string, any> options kdtslua's own
local function read_options(call)
  local _, strays = parse.read(call.args, groups_of(call))
  if strays[1] then
    -- It is not quoted: it may be the half of a password that held a space.
    local before = strays[1] > 2 and call.args[strays[1] - 2]:match("^%-%-[%w-]+$")
    local place = before and "the value of " .. before or "the recipe's name"
    local hint = "Each value needs its own option, and quotes if it holds a space. See --help."
    errors.raise("usage", "there is a stray word after " .. place, hint)
  end
  return (parse.read(call.args, call.command.options, true))
end

---@param call kdts.ScriptCall
---@param value any
local function refuse_non_migration(call, value)
  local has_keys = type(value) == "table" and (value.source or value.target or value.tables)
  -- A forgotten `return` must not pass for a migration that succeeded.
  if call.command.needs_migration or has_keys or value == nil and call.drops_migration then
    local hint = "A recipe ends with: return kdts.migration { ... }"
    errors.raise("usage", call.name .. " returns no migration", hint)
  end
end

---@param command kdts.Command
---@param args string[]
---@return kdts.ScriptCall?
local function read_call(command, args)
  local position = parse.first_word(args, command.options)
  if not position then
    return nil
  end
  local rest = table.move(args, 1, #args, 1, {})
  local name = table.remove(rest, position)
  if require("kdts.cli.plan_file").is_one(name) then
    errors.raise("usage", name .. " is JSON, not a recipe",
      "A saved plan is for apply, check and verify; another tool's job is for import.")
  end
  local file = files.find(name)
  local source = "\n" .. file.source
  return {
    command = command,
    name = name,
    args = rest,
    is_recipe = files.makes_migration(file),
    drops_migration = (source:find("\nkdts%.migration") or source:find("\nkdts%.extend")) ~= nil,
    declared = {},
  }
end

---@param command kdts.Command
---@param args string[]
---@return kdts.Job? job nil if all is done: help was shown, or the script was a plain one
function script.load_job(command, args)
  local call = read_call(command, args)
  if not call then
    if not parse.read(args, command.options).help then
      errors.raise("usage", "no recipe is named", "Usage: kdtslua " .. command.usage)
    end
    help.command(command.usage .. " [options]", command.summary, command.options)
    return nil
  end
  if data.has(args, "--json") and (call.is_recipe or command.needs_migration) then
    script.divert_stdout()
  end
  rawset(_G, "arg", table.move(call.args, 1, #call.args, 1, { [0] = call.name }))
  local function declare_options(...) return declare(call, ...) end
  local ok, value, info = pcall(load, call.name, declare_options, table.unpack(call.args))
  if call.helped then
    return nil
  elseif wants_help(call) and (recipe.is_migration(value) or not ok and next(call.declared)) then
    -- A recipe that fails for want of an option can still say which ones it has.
    call.description = ok and value.description or call.description
    return show_help(call, groups_of(call))
  elseif not ok then
    error(value, 0)
  elseif not recipe.is_migration(value) then
    return refuse_non_migration(call, value)
  end
  local options = read_options(call)
  if options.json then
    script.divert_stdout()
  end
  options.interactive = require("kdts.base.prompt").available()
  return require("kdts.recipe.job").build(value, options, info)
end

return script
