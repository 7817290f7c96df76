-- What a run needs of its job beyond the plan, and how that job is made again.
local data = require "kdts.recipe.data"
local errors = require "kdts.errors"
local lfs = require "lfs"
local url = require "kdts.url"

---@class kdts.RunOrigin
---@field folder? string where relative paths start
---@field jobs? integer
---@field has_hooks? boolean

local origin = {}

local SIDES = { "source", "target" }
local IDENTITY = { "scheme", "host", "port", "database", "path" }

---@param job kdts.Job
---@return kdts.RunOrigin
function origin.of(job)
  return { folder = lfs.currentdir(), jobs = job.jobs, has_hooks = next(job.hooks or {}) ~= nil }
end

---@param endpoint kdts.Endpoint
---@param side "source"|"target"
---@param plan kdts.Plan
local function check_same_database(endpoint, side, plan)
  local planned = url.parse(plan[side].url)
  for _, key in ipairs(IDENTITY) do
    if endpoint[key] ~= planned[key] then
      errors.raise("usage", ("the plan's %s is %s, not %s")
        :format(side, plan[side].url, url.format(endpoint)),
        ("--%s can give another user or a password, but not another database."):format(side))
    end
  end
end

---Makes a job work as its plan says. Raises a "usage" error if it names other databases.
---@param job kdts.Job
---@param plan kdts.Plan
function origin.bind(job, plan)
  for _, side in ipairs(SIDES) do
    job[side] = job[side] or url.parse(plan[side].url)
    check_same_database(job[side], side, plan)
  end
  job.via, job.engine, job.mode = plan.via, plan.engine, plan.mode
end

---@param recipe { path: string, hash: string, options: table<string, any> }
---@param secret_options table<string, string>
---@return kdts.Recipe
local function reload(recipe, secret_options)
  local values_of = require("kdts.cli.recipe_options").values
  local given = data.overlay(secret_options, recipe.options)
  local migration, info = require "kdts.recipe.load"(recipe.path, function(declarations)
    return values_of(declarations, given)
  end)
  if info.hash ~= recipe.hash or not require("kdts.recipe").is_migration(migration) then
    errors.raise("usage", ("%s, or a file that it loads, has changed since the plan was made")
      :format(recipe.path), "Put it back as it was, or start a new run.")
  end
  return migration
end

---A URL from the environment or the recipe counts only if it is the plan's, so that its password
---goes to no other server.
---@param side "source"|"target"
---@param migration kdts.Recipe
---@param planned string
---@return boolean
local function is_given_already(side, migration, planned)
  local variable = os.getenv("KDTSLUA_" .. side:upper()) or ""
  local ok, endpoint = pcall(url.parse, variable ~= "" and variable or migration[side] or "")
  return ok and url.format(endpoint) == planned
end

---The job of a stored plan, with passwords found as for a first run.
---@param plan kdts.Plan
---@param from kdts.RunOrigin
---@param options table as for `kdts.job`; `secret_options` are the recipe's that no plan stores
---@return kdts.Job
function origin.job(plan, from, options)
  if from.has_hooks and not plan.recipe then
    errors.raise("usage", "the run has hooks, but no recipe file to load them from",
      "Start a new run.")
  end
  local migration = plan.recipe and reload(plan.recipe, options.secret_options or {}) or {}
  options = data.overlay({ jobs = from.jobs }, options,
    { via = plan.via, engine = plan.engine, mode = plan.mode, verify = plan.verify })
  options.secret_options, options.from, options.to = nil, plan.from, plan.to
  options.source_timezone, options.if_exists = plan.source_timezone, "fail"
  for _, side in ipairs(SIDES) do
    if not options[side] and not is_given_already(side, migration, plan[side].url) then
      options[side] = plan[side].url
    end
  end
  return require("kdts.job").build(migration, options, plan.recipe)
end

---Enters the folder that a run was started in, for the sake of its relative paths. If it is gone,
---only a database that was named by such a path is a reason to refuse.
---@param run kdts.Run
function origin.enter(run)
  if run.origin.folder and lfs.chdir(run.origin.folder) then
    return
  end
  for _, side in ipairs(SIDES) do
    local endpoint = url.parse(run.plan[side].url)
    if not endpoint.host and not endpoint.path:find("^/") then
      errors.raise("usage", ("the run's %s is %s in %s, and that folder cannot be entered")
        :format(side, endpoint.path, run.origin.folder))
    end
  end
end

return origin
