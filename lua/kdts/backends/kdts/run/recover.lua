-- Makes the tables that failed ready for another try, in which no row is written twice.
local confirm = require "kdts.runs.confirm"
local digest = require "kdts.copy.digest"
local errors = require "kdts.errors"
local output = require "kdts.ui.output"
local read_back = require "kdts.copy.read_back"
local schema = require "kdts.backends.kdts.run.schema"
local scripts = require "kdts.backends.kdts.run.scripts"
local sql = require "kdts.dialects.sql"
local suggest = require "kdts.suggest"
local text = require "kdts.ui.text"

local recover = {}

local MOST_NAMED = 20

---@param run kdts.Run
---@param numbers integer[]
---@return string
local function list(run, numbers)
  return text.list(scripts.table_names(run, numbers), MOST_NAMED)
end

---@param client kdts.Client
---@param run kdts.Run
---@param number integer
---@return boolean known whether KDTS says that it runs or has ended
local function look_for(client, run, number)
  local seen, err = scripts.ask(client, scripts.get(run, number).name)
  if err and err.transport then
    error(err, 0)
  end
  return seen ~= nil and scripts.note(run, number, seen)
end

---A lost script is replaced only once it can no longer start.
---@param backend kdts.KdtsBackend
---@param run kdts.Run
local function settle_lost(backend, run)
  local client, unknown = backend.client, {}
  for _, number in ipairs(scripts.numbers(run, { lost = true })) do
    local name = assert(scripts.get(run, number).name)
    if not look_for(client, run, number) then
      client:control(name, "KILL")
      unknown[#unknown + 1] = not look_for(client, run, number) and name or nil
    end
  end
  if #unknown > 0 then
    confirm(backend.job, ("KDTS does not know what became of %s. If DataX is still running one of "
      .. "them, another try would double its rows: look on the KDTS server first.")
      :format(table.concat(unknown, ", ")), "try their tables again")
  end
end

---@param plan kdts.Plan
---@param name string
---@return string
local function clear_statement(plan, name)
  local can_truncate = plan.engine == "relational"
  for _, table_plan in ipairs(plan.tables) do
    for _, key in ipairs(table_plan.foreign_keys) do
      can_truncate = can_truncate and key.parent ~= name
    end
  end
  return (can_truncate and "TRUNCATE " or "DELETE FROM ") .. sql.quote_name(name)
end

---@param run kdts.Run
---@param number integer
---@return boolean whether all its rows came from its script
local function is_ours(run, number)
  local baseline = run.facts["baseline/" .. number]
  return schema.created(run, number) and digest.rows(baseline or digest.EMPTY) == 0
end

---@param backend kdts.KdtsBackend
---@param run kdts.Run
---@param number integer
---@return boolean whether the table is seen to hold nothing of the failed try
local function is_untouched(backend, run, number)
  if not backend.reach.target then
    return false
  end
  local target, table_plan = backend.connections:target(), run.plan.tables[number]
  local baseline = run.facts["baseline/" .. number]
  if not baseline then
    return target:count(table_plan) == 0
  end
  return digest.equal(read_back.digest(target, table_plan, errors.check_interrupt), baseline)
end

---@param backend kdts.KdtsBackend
---@param run kdts.Run
---@param number integer
---@return string? statement that is left to KDTS
local function clear(backend, run, number)
  local name = run.plan.tables[number].name
  local statement = clear_statement(run.plan, name)
  output.stderr:line(("%s: this run created it, and clears it for another try"):format(name))
  if not backend.reach.target then
    return statement
  end
  backend.connections:target():execute(statement)
end

---@param backend kdts.KdtsBackend
---@param run kdts.Run
function recover.broken(backend, run)
  settle_lost(backend, run)
  local numbers, in_doubt = scripts.numbers(run, scripts.BROKEN), {}
  for _, number in ipairs(numbers) do
    local is_safe = is_ours(run, number) or is_untouched(backend, run, number)
    in_doubt[#in_doubt + 1] = not is_safe and number or nil
  end
  if #in_doubt > 0 then
    confirm(backend.job, ("These tables may hold some rows of a failed try, which another would "
      .. "double, and rows from elsewhere, so this run will not clear them: %s.\n"
      .. "Remove the rows of that try first, or give a table up with --skip TABLE.")
      :format(list(run, in_doubt)), "copy into them as they are")
  end
  for _, number in ipairs(numbers) do
    local statement = is_ours(run, number) and clear(backend, run, number) or nil
    scripts.set(run, number, { state = "waiting", clear = statement })
  end
end

---@param run kdts.Run
---@param name string
---@return integer number
local function find_table(run, name)
  local names, by_source = {}, nil
  for number, table_plan in ipairs(run.plan.tables) do
    if table_plan.name == name then
      return number
    end
    names[number] = table_plan.name
    by_source = table_plan.source_name == name and number or by_source
  end
  if not by_source then
    errors.raise("usage", "--skip: the run has no table " .. name, suggest.hint(name, names))
  end
  return by_source --[[@as integer]]
end

---Gives up the tables that --skip names. Raises a "usage" error before it changes anything.
---@param backend kdts.KdtsBackend
---@param run kdts.Run
function recover.skip(backend, run)
  local numbers = {}
  for index, name in ipairs(backend.job.skip or {}) do
    local number = find_table(run, name)
    if scripts.MAY_BE_LIVE[scripts.get(run, number).state] then
      look_for(backend.client, run, number)
    end
    local state = scripts.get(run, number).state
    if state == "succeeded" or state == "started" then
      errors.raise("usage", ("--skip: %s %s"):format(name,
        state == "succeeded" and "is copied already" or "is being copied; kdtslua kill stops it"))
    end
    numbers[index] = number
  end
  for _, number in ipairs(numbers) do
    run:record("incomplete", true)
    scripts.update(run, number, { state = "skipped" })
  end
end

return recover
