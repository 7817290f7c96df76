-- The functions of `require "kdts"` that act. They load their machinery when they are called.
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local recipe = require "kdts.recipe"
local suggest = require "kdts.base.suggest"

local api = {}

local ENGINES = { relational = true, timeseries = true }

---@return table<string, kdts.Option> by the key that each sets
local function run_options()
  local by_key = {}
  for _, group in ipairs(require("kdts.cli.commands.run").options) do
    for _, option in ipairs(group) do
      by_key[option.key or option.name:gsub("-", "_")] = option
    end
  end
  by_key.help = nil
  return by_key
end

---@param key string
---@param option kdts.Option
---@param value any
---@return string[] words of a command line that say the same
local function as_words(key, option, value)
  local is_flag = not require("kdts.cli.parse").placeholder(option)
  if is_flag ~= (type(value) == "boolean") then
    local message = "kdts.run: %s takes %s"
    errors.raise("usage", message:format(key, is_flag and "true or false" or "a value"))
  elseif is_flag then
    return { value == not option.negated and "--" .. option.name or nil }
  end
  local words = {}
  for index, each in ipairs(type(value) == "table" and value or { value }) do
    words[index] = ("--%s=%s"):format(option.name, each)
  end
  -- An empty list of tables must not pass for "all".
  return words[1] and words or { "--" .. option.name .. "=" }
end

---Checks options as the command line does.
---@param given table
---@return table
local function read_options(given)
  local known, words = run_options(), {}
  for key, value in pairs(given) do
    if not known[key] then
      local hint = suggest.hint(tostring(key), data.names(known))
      errors.raise("usage", "kdts.run has no option " .. tostring(key), hint)
    end
    words = data.join(words, as_words(key, known[key], value))
  end
  local options = require("kdts.cli.parse").read(words, require("kdts.cli.commands.run").options)
  for key, value in pairs(given) do
    -- A flag that is turned off here must also beat the recipe.
    if type(value) == "boolean" then options[key] = value end
  end
  options.interactive = require("kdts.base.prompt").available()
  return options
end

---Shows a migration's plan, asks, runs it and verifies it. A wrong recipe or option raises; any
---other outcome is in the result.
---@param migration kdts.Recipe|string a migration, a recipe's path, or a stock recipe's name
---@param options? table the command line's, such as { table = { "a" }, dry_run = true }
---@return kdts.Result result with status, exit_code, tables, run, plan and error
function api.run(migration, options)
  local info
  if type(migration) == "string" then
    local name = migration
    migration, info = require("kdts.recipe.load")(name)
    if not recipe.is_migration(migration) then
      errors.raise("usage", name .. " returns no migration")
    end
  end
  migration = recipe.migration(migration --[[@as kdts.Recipe]])
  local job = require("kdts.recipe.job").build(migration, read_options(options or {}), info)
  local exit_code, result = require("kdts.cli.migrate")(job)
  result.exit_code = exit_code
  -- It has been shown in full, so at the prompt one line will do.
  return setmetatable(result, { __tostring = function() return "result: " .. result.status end })
end

---Makes a KDTS DataSource from a URL. At a terminal, `password = true` asks for the password.
---@param address string such as "mysql://USER@HOST/DB"
---@param options? { engine?: string, is_target?: boolean, password?: string|true }
---@return table datasource
function api.datasource(address, options)
  local url = require "kdts.base.url"
  options = options or {}
  local wrong = data.overlay(options)
  wrong.engine, wrong.is_target, wrong.password = nil, nil, nil
  if next(wrong) or not ENGINES[options.engine or "relational"] then
    local hint = 'They are engine ("relational" or "timeseries"), is_target and password.'
    errors.raise("usage", "kdts.datasource has a wrong option", hint)
  end
  local endpoint, password = url.parse(address), options.password
  if password == true then
    local prompt = require "kdts.base.prompt"
    password = prompt.available() and prompt.secret("Password")
      or errors.raise("usage", "no password was typed at a terminal")
  end
  url.set_password(endpoint, password --[[@as string?]] or endpoint.password)
  return require("kdts.backends.kdts.datasource").of(endpoint, {
    engine = options.engine or "relational",
    is_target = options.is_target or false,
  })
end

return api
