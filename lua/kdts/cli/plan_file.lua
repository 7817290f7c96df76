-- A command line that names a saved plan.
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local lfs = require "lfs"
local parse = require "kdts.cli.parse"
local run_command = require "kdts.cli.run_command"

local saved_plan = {}

local RECIPE = { name = "recipe", value = "FILE", help = "Where the plan's recipe is now." }
local OPENING_BYTES = 256

saved_plan.CONNECTIONS = run_command.group("Connections", "source", "target",
  "source-password-file", "target-password-file", RECIPE, run_command.SET)

-- What `check` and `verify` take beside a plan, which settles the rest.
local EXAMINING = {
  saved_plan.CONNECTIONS,
  run_command.group("Running", "if-exists", "yes", "dry-run", "jobs", "max-rows-per-second",
    "max-bytes-per-second", run_command.CONFIRM, "json", "verbose"),
}

---No Lua source opens with a brace. A byte order mark, and UTF-16's zeros, may come before it.
---@param path string
---@return boolean
function saved_plan.is_one(path)
  local file <close> = lfs.attributes(path, "mode") == "file" and io.open(path, "rb") or nil
  return (file and file:read(OPENING_BYTES) or ""):find "^[%s\0\xef\xbb\xbf\xfe\xff]*{" ~= nil
end

---@param path string
---@param options table
---@return kdts.Job
function saved_plan.job(path, options)
  if options.json then require("kdts.cli.script").divert_stdout() end
  options.secret_options, options.set = run_command.secret_options(options.set), nil
  return require("kdts.workflow.plan_file.apply").job(path, options)
end

---@param command kdts.Command
---@param args string[]
local function refuse_settled_options(command, args)
  local known, taken = parse.index(command.options), parse.index(EXAMINING)
  for _, word in ipairs(args) do
    local spelling = word:match "^[^=]*"
    if known[spelling] and not taken[spelling] then
      errors.raise("usage", spelling .. " cannot be given with a saved plan",
        "Edit the plan, or name its recipe.")
    end
  end
end

---The job of a command that takes a recipe or a saved plan.
---@param command kdts.Command
---@param args string[]
---@param via? "builtin" whichever backend the plan names
---@return kdts.Job? job nil if help was shown
function saved_plan.or_recipe(command, args, via)
  local position = parse.first_word(args, data.join(command.options, EXAMINING))
  if not (position and saved_plan.is_one(args[position])) then
    return require("kdts.cli.script").load_job(command, args)
  elseif data.has(args, "--help") or data.has(args, "-h") then
    return require("kdts.cli.script").load_job(command, { "--help" })
  end
  refuse_settled_options(command, args)
  local options, positions = parse.read(args, EXAMINING)
  if positions[2] then
    errors.raise("usage", "there is a stray word", "Usage: kdtslua " .. command.usage)
  end
  options.via, options.interactive = via, require("kdts.base.prompt").available()
  return saved_plan.job(args[position], options)
end

return saved_plan
