-- Builds scripts and has KDTS execute them. The journal is always a step ahead of the server, so
-- no crash leaves a script running that the run does not know of.
local data = require "kdts.recipe.data"
local errors = require "kdts.errors"
local json = require("kdts.core").json
local output = require "kdts.ui.output"
local scripts = require "kdts.backends.kdts.run.scripts"

local submit = {}

local MOST_SCRIPTS = require("kdts.client").MAX_SCRIPTS
local NO_PYTHON = "5002"
local SETTLED = { succeeded = true, skipped = true }

---A table waits for the tables that it refers to, so that clearing one of those after a failure
---cannot cascade to it.
---@param run kdts.Run
---@param jobs? integer
---@return integer[] numbers of the tables that can start now
function submit.ready(run, jobs)
  local most = math.min(jobs or MOST_SCRIPTS, MOST_SCRIPTS)
  local room = most - #scripts.numbers(run, scripts.IN_FLIGHT)
  local numbers, unsettled = {}, {}
  for number, table_plan in ipairs(run.plan.tables) do
    local state = scripts.get(run, number).state
    local is_ready = scripts.TO_SUBMIT[state] and #numbers < room
    for _, key in ipairs(is_ready and table_plan.foreign_keys or {}) do
      is_ready = is_ready and not unsettled[key.parent]
    end
    numbers[#numbers + 1] = is_ready and number or nil
    unsettled[table_plan.name] = not SETTLED[state]
  end
  return numbers
end

---One table a call, since KDTS does not say which table a script is for.
---@param backend kdts.KdtsBackend
---@param run kdts.Run
---@param number integer
local function build(backend, run, number)
  local plan, clear = run.plan, scripts.get(run, number).clear
  local table_plan = plan.tables[number]
  local mapping = data.overlay(table_plan.kdts.mapping)
  local target = data.overlay(mapping.target)
  if run.facts.direct then
    target.preSql, target.postSql = nil, nil
  end
  target.preSql = clear and json.array(data.join(clear, target.preSql)) or target.preSql
  mapping.target = target
  local names, err = backend.client:build {
    source = backend:datasource "source",
    target = backend:datasource "target",
    tables = json.array { mapping },
    data = plan.kdts.data,
  }
  if err then
    err.message = ("cannot build the script for %s: %s"):format(table_plan.name, err.message)
    error(err, 0)
  end
  ---@cast names -nil
  if #names ~= 1 then
    errors.raise("failed", ("KDTS built %d scripts for the one table %s, and none was executed")
      :format(#names, table_plan.name))
  end
  scripts.update(run, number, { state = "built", name = names[1] })
end

---@param err kdts.ClientError from `execute`
---@return kdts.ScriptState
local function state_after(err)
  if err.transport and err.maybe_received then
    return "sent"
  elseif err.busy or err.code == NO_PYTHON or not (err.code or err.maybe_received) then
    return "built"
  end
  -- KDTS starts them one by one, so it may have failed after some.
  return "lost"
end

---@param backend kdts.KdtsBackend
---@param run kdts.Run
---@param numbers integer[]
---@return kdts.Error? refusal nil if the scripts are on their way, or may be
function submit.start(backend, run, numbers)
  local names = json.array()
  for index, number in ipairs(numbers) do
    if scripts.get(run, number).state == "waiting" then
      build(backend, run, number)
    end
    names[index] = scripts.get(run, number).name
    errors.check_interrupt()
  end
  for index, number in ipairs(numbers) do
    scripts.update(run, number, { state = "sent" })
    output.stderr:line(("%s: starting %s"):format(run.plan.tables[number].name, names[index]))
  end
  local logs, err = backend.client:execute(names)
  local state = err and state_after(err) or "started"
  for index, number in ipairs(numbers) do
    local log = logs and #logs == #numbers and type(logs[index]) == "string" and logs[index]
    scripts.update(run, number, { state = state, log = log or nil })
  end
  errors.check_interrupt()
  if not err or state ~= "sent" then
    return err
  end
  output.stderr:paragraph("", "KDTS may be starting the scripts, so they are watched and not sent "
    .. "again: " .. err.message, "warning")
end

return submit
