-- Looks at and stops a run's scripts from outside it, with no recipe and no password.
local Client = require "kdts.client"
local data = require "kdts.recipe.data"
local errors = require "kdts.errors"
local origin = require "kdts.runs.origin"
local output = require "kdts.ui.output"
local runs = require "kdts.runs"
local schema = require "kdts.backends.kdts.run.schema"
local scripts = require "kdts.backends.kdts.run.scripts"
local text = require "kdts.ui.text"

local control = {}

local RECENT_RUNS = 50

---Script names mean nothing to another server, and the environment beats a stored address.
---@param client kdts.Client
---@param plan kdts.Plan
function control.check_server(client, plan)
  if client.url ~= plan.kdts.url then
    errors.raise("usage", ("the plan is for the KDTS server at %s, and the settings name %s")
      :format(plan.kdts.url, client.url), "Unset KDTS_BASE_URL and KDTS_HOST, or correct them.")
  end
end

---@param run kdts.Run
---@return kdts.Client
local function client_for(run)
  -- Its kdts_config.json may be there.
  local _ <close> = origin.enter(run)
  local client = Client.new(data.overlay(run.origin.kdts, { url = run.plan.kdts.url }))
  control.check_server(client, run.plan)
  return client
end

---@param run kdts.Run
---@return table<integer, kdts.Sighting> by table number
local function sightings(run)
  local seen, numbers = {}, scripts.numbers(run, scripts.MAY_BE_LIVE)
  local client = numbers[1] and client_for(run)
  for _, number in ipairs(numbers) do
    local sighting, err = scripts.ask(client, scripts.get(run, number).name)
    seen[number] = err and err.transport and error(err, 0) or sighting
  end
  return seen
end

---@param run kdts.Run
---@param status kdts.RunStatus gets the tables
function control.describe(run, status)
  local ok, seen = errors.try(sightings, run)
  if not ok then
    status.notes = data.join(status.notes, "These are the states last stored: " .. tostring(seen))
  end
  status.tables = require("kdts.backends.kdts.run").results(nil, run) --[[@as kdts.TableStatus[] ]]
  for number, each in ipairs(status.tables) do
    local script, sighting = scripts.get(run, number), ok and seen[number] or {}
    local is_live = scripts.MAY_BE_LIVE[script.state] and not sighting.ending
    each.script, each.progress = script.name, sighting.progress
    each.state = sighting.ending or sighting.status == "RUNNING" and "running"
      or run.plan.mode == "schema" and schema.created(run, number) and "created" or script.state
    status.has_live_scripts = status.has_live_scripts or is_live
  end
end

---Kills every script that may be running. One that cannot be killed does not spare the others.
---@param run kdts.Run
function control.kill(run)
  -- A process on another machine keeps the run, and submits no more once it sees a kill.
  local is_ours = errors.try(run.acquire, run)
  local client, survivors = client_for(run), {}
  for _, number in ipairs(scripts.numbers(run, scripts.MAY_BE_LIVE)) do
    local name = assert(scripts.get(run, number).name)
    local seen = scripts.ask(client, name)
    if not (seen and seen.ending) then
      local _, err = client:control(name, "KILL")
      survivors[#survivors + 1] = err and ("%s: %s"):format(name, err.message)
      seen = not err and scripts.ask(client, name) or nil
    end
    if seen and is_ours then
      scripts.note(run, number, seen)
    end
  end
  if #survivors > 0 then
    errors.raise("failed", "these scripts may still be running:\n" .. table.concat(survivors, "\n"))
  elseif is_ours and not run:is_finished() then
    run:record("status", "killed")
  end
end

---@param client kdts.Client
---@param id string
local function mention(client, id)
  local run, live = runs.load(id), 0
  if run.plan.via == "kdts" and run.plan.kdts.url == client.url then
    for _, number in ipairs(scripts.numbers(run, scripts.IN_FLIGHT)) do
      local seen = scripts.ask(client, scripts.get(run, number).name)
      live = live + (seen and (seen.status == "RUNNING" or seen.status == "SUBMITTED") and 1 or 0)
    end
  end
  if live > 0 then
    output.stderr:paragraph("", ("Run %s, into %s, has %s active on this KDTS server.")
      :format(id, run.plan.target.url, text.count(live, "script")), "warning")
  end
end

---KDTS lists no tasks, so only the runs in this state folder are known.
---@param client kdts.Client
function control.mention_others(client)
  local ids = runs.ids()
  for index = math.max(#ids - RECENT_RUNS + 1, 1), #ids do
    -- A damaged run is no reason to hold up a new one.
    errors.try(mention, client, ids[index])
  end
end

return control
