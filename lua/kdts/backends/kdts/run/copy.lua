-- The copy step: keeps KDTS supplied with scripts, and watches each to its end.
local Watch = require "kdts.backends.kdts.run.watch"
local errors = require "kdts.errors"
local recover = require "kdts.backends.kdts.run.recover"
local scripts = require "kdts.backends.kdts.run.scripts"
local submit = require "kdts.backends.kdts.run.submit"
local text = require "kdts.ui.text"

local MOST_NAMED = 40

---@param run kdts.Run
---@return string
local function describe_rest(run)
  local lines = {}
  for _, group in ipairs {
    { "Left running on KDTS", scripts.IN_FLIGHT },
    { "Still to be submitted", scripts.TO_SUBMIT },
  } do
    local names = scripts.table_names(run, scripts.numbers(run, group[2]))
    local listed = names[1] and text.list(names, MOST_NAMED) or "none"
    lines[#lines + 1] = ("%s: %s."):format(group[1], listed)
  end
  return table.concat(lines, "\n")
end

---@param run kdts.Run
---@param states table<string, true>
---@return boolean
local function any(run, states)
  return #scripts.numbers(run, states) > 0
end

---What an earlier process left in flight must be known before anything is tried again.
---@param watch kdts.Watch
local function catch_up(watch)
  watch:poll()
  while any(watch.run, { sent = true }) do
    watch:pause()
    watch:poll()
  end
  watch.saw_kill = nil
end

---A refusal holds back further scripts until one of those in flight has ended.
---@param backend kdts.KdtsBackend
---@param watch kdts.Watch
---@return kdts.Error? refusal that nothing in flight can lift
local function keep_supplied(backend, watch)
  local run, refusal, in_flight_then = watch.run, nil, math.huge
  while true do
    local may_start = not watch.saw_kill
      and #scripts.numbers(run, scripts.IN_FLIGHT) < in_flight_then
    local numbers = may_start and submit.ready(run, backend.job.jobs) or {}
    if #numbers > 0 then
      refusal = submit.start(backend, run, numbers)
      in_flight_then = refusal and #scripts.numbers(run, scripts.IN_FLIGHT) or math.huge
      watch:touch()
    end
    if not any(run, scripts.IN_FLIGHT) then
      return refusal
    elseif backend.job.detach then
      errors.raise("detached", ("Run %s goes on at KDTS, and is not verified yet."):format(run.id),
        ("kdtslua status %s shows it; kdtslua resume %s finishes it."):format(run.id, run.id))
    end
    watch:pause()
    watch:poll()
  end
end

---@param backend kdts.KdtsBackend
---@param run kdts.Run
local function copy(backend, run)
  local watch <close> = Watch.new(backend.client, run)
  catch_up(watch)
  recover.broken(backend, run)
  -- Idle connections would time out during a long copy.
  backend.connections:close()
  local refusal = keep_supplied(backend, watch)
  local broken = scripts.table_names(run, scripts.numbers(run, scripts.BROKEN))
  if refusal then
    error(refusal, 0)
  elseif #broken > 0 then
    errors.raise("failed", ("%d of %s did not finish: %s"):format(#broken,
      text.count(#run.plan.tables, "table"), text.list(broken, MOST_NAMED)),
      "resume tries only those again, and resume --skip TABLE gives one up.")
  end
end

---@param backend kdts.KdtsBackend
---@param run kdts.Run
return function(backend, run)
  local ok, err = errors.try(copy, backend, run)
  if not ok then
    if any(run, scripts.IN_FLIGHT) or any(run, scripts.TO_SUBMIT) then
      err.hint = (err.hint and err.hint .. "\n" or "") .. describe_rest(run)
    end
    error(err, 0)
  end
end
