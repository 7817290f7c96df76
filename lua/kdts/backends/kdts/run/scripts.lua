-- Each table's DataX script, as the journal knows it. KDTS lists no tasks, so the name that is
-- stored here is the only handle on one.
local data = require "kdts.recipe.data"
local figures = require "kdts.backends.kdts.run.figures"
local secrets = require "kdts.secrets"

---"sent": the call to execute it may have arrived. "started": it did. "lost": KDTS gave no sign of
---it for too long.
---@alias kdts.ScriptState
---| "waiting"
---| "built"
---| "sent"
---| "started"
---| "lost"
---| "succeeded"
---| "failed"
---| "killed"
---| "skipped"

---@class kdts.Script
---@field state kdts.ScriptState
---@field name? string
---@field message? string KDTS's words on a failure
---@field figures? kdts.Figures
---@field log? string on the KDTS server
---@field clear? string SQL that KDTS is to run first, to remove the rows of an earlier try

local scripts = {}

scripts.TO_SUBMIT = data.set { "waiting", "built" }
scripts.IN_FLIGHT = data.set { "sent", "started" }
scripts.MAY_BE_LIVE = data.set { "sent", "started", "lost" }
scripts.BROKEN = data.set { "lost", "failed", "killed" }

local ENDINGS = { SUCCEEDED = "succeeded", FAILED = "failed", KILLED = "killed" }
local JOB_TIMED_OUT = "4003"

---@param run kdts.Run
---@param number integer
---@return kdts.Script
function scripts.get(run, number)
  return run.facts["script/" .. number] or { state = "waiting" }
end

---@param run kdts.Run
---@param number integer
---@param script kdts.Script
function scripts.set(run, number, script)
  run:record("script/" .. number, script)
end

---@param run kdts.Run
---@param number integer
---@param changes table
function scripts.update(run, number, changes)
  scripts.set(run, number, data.overlay(scripts.get(run, number), changes))
end

---@param run kdts.Run
---@param states table<string, true>
---@return integer[] numbers of the tables whose script is in one of them
function scripts.numbers(run, states)
  local numbers = {}
  for number = 1, #run.plan.tables do
    numbers[#numbers + 1] = states[scripts.get(run, number).state] and number or nil
  end
  return numbers
end

---@param run kdts.Run
---@param numbers integer[]
---@return string[]
function scripts.table_names(run, numbers)
  local names = {}
  for index, number in ipairs(numbers) do
    names[index] = run.plan.tables[number].name
  end
  return names
end

---@class kdts.Sighting
---@field status string KDTS's word
---@field ending? kdts.ScriptState
---@field progress? number
---@field figures? kdts.Figures
---@field message? string

---@param client kdts.Client
---@param name string
---@return kdts.Sighting?, kdts.ClientError?
function scripts.ask(client, name)
  local status, err = client:status(name)
  if err and err.code == JOB_TIMED_OUT then
    status = { status = "FAILED", message = err.message }
  elseif not status then
    return nil, err
  end
  return {
    status = status.status,
    ending = ENDINGS[status.status],
    progress = tonumber(status.progress),
    figures = figures.of(status),
    message = type(status.message) == "string" and secrets.scrub(status.message) or nil,
  }
end

---Records what a sighting proves.
---@param run kdts.Run
---@param number integer
---@param seen kdts.Sighting
---@return boolean changed
function scripts.note(run, number, seen)
  local state = seen.ending or seen.status == "RUNNING" and "started"
  if not state or state == scripts.get(run, number).state then
    return false
  end
  scripts.update(run, number,
    { state = state, message = seen.message, figures = seen.ending and seen.figures })
  return true
end

---@param script kdts.Script
---@return string? trouble nil if there is none
function scripts.explain(script)
  if script.state == "lost" then
    return ("KDTS gave no sign that %s is running"):format(script.name)
  elseif script.state == "killed" then
    return script.name .. " was killed"
  elseif script.state == "failed" then
    return ("%s failed: %s%s"):format(script.name, script.message or "KDTS gave no reason",
      script.log and (" (on the KDTS server, see %s)"):format(script.log) or "")
  elseif script.state == "skipped" then
    return "skipped" .. (script.name and "; it may hold some of its rows" or "")
  end
end

return scripts
