-- Follows the scripts in flight until each ends, or KDTS has been silent on it for too long.
local Throughput = require "kdts.runs.throughput"
local errors = require "kdts.errors"
local figures = require "kdts.backends.kdts.run.figures"
local output = require "kdts.ui.output"
local scripts = require "kdts.backends.kdts.run.scripts"
local system = require("kdts.core").system

local DEFAULT_POLL_S, DEFAULT_PATIENCE_S = 2, 60
local FIRST_PAUSE_SHARE = 1 / 16
-- A script that KDTS has accepted may be queued behind other people's, and a server may restart.
local LONG_PATIENCE = 10
local LOG_LINE_S = 15

---@class kdts.Watch
---@field run kdts.Run
---@field client kdts.Client
---@field throughput kdts.Throughput
---@field poll_s number
---@field pause_s number grows to `poll_s` while nothing changes
---@field patience_s number
---@field changed_at number when a script last changed its state
---@field running_at number when one was last seen running
---@field answered_at number
---@field shown_at number
---@field saw_kill? boolean
local Watch = {}
Watch.__index = Watch

---@param variable string
---@param default number
---@return number
local function seconds(variable, default)
  local given = os.getenv(variable) or ""
  local value = given == "" and default or tonumber(given)
  if not value or value <= 0 then
    errors.raise("usage", variable .. " takes a number of seconds above 0")
  end
  return value --[[@as number]]
end

---@return number poll_s, number patience_s
function Watch.pacing()
  return seconds("KDTSLUA_POLL_INTERVAL", DEFAULT_POLL_S),
    seconds("KDTSLUA_START_TIMEOUT", DEFAULT_PATIENCE_S)
end

---@param client kdts.Client
---@param run kdts.Run
---@return kdts.Watch
function Watch.new(client, run)
  local self = setmetatable({ client = client, run = run, shown_at = system.now() }, Watch)
  self.poll_s, self.patience_s = Watch.pacing()
  self.throughput = Throughput.start(run)
  self:touch()
  return self
end

---Starts every wait afresh.
function Watch:touch()
  local now = system.now()
  self.changed_at, self.running_at, self.answered_at = now, now, now
  self.pause_s = self.poll_s * FIRST_PAUSE_SHARE
end

---@param number integer
function Watch:announce(number)
  local script = scripts.get(self.run, number)
  local trouble = scripts.explain(script)
  if script.state ~= "started" then
    output.stderr:line(("%s: %s%s"):format(self.run.plan.tables[number].name,
      trouble or script.name .. " succeeded", figures.aside(script.figures)),
      trouble and "warning" or nil)
  end
end

---@param number integer
---@return number? percent, kdts.Figures?
function Watch:look_at(number)
  local script = scripts.get(self.run, number)
  local seen, err = scripts.ask(self.client, script.name)
  local now, long_s = system.now(), self.patience_s * LONG_PATIENCE
  errors.check_interrupt()
  if err and err.transport then
    return now - self.answered_at > long_s and error(err, 0) or nil
  end
  self.answered_at = now
  if seen and scripts.note(self.run, number, seen) then
    self.saw_kill = self.saw_kill or seen.ending == "killed"
    self:touch()
    self:announce(number)
  elseif seen and seen.status == "RUNNING" then
    self.running_at = now
  elseif script.state == "sent" and now - self.changed_at > self.patience_s
    or now - self.running_at > long_s then
    scripts.update(self.run, number, { state = "lost" })
    self:announce(number)
  end
  return seen and not seen.ending and seen.progress or nil, seen and seen.figures
end

---@param running string[]
function Watch:show(running)
  local line = ("Copying: %d of %d tables done  %s"):format(
    #scripts.numbers(self.run, { succeeded = true }), #self.run.plan.tables,
    table.concat(running, ", "))
  if output.stderr.redraws then
    output.stderr:status(line)
  elseif system.now() - self.shown_at >= LOG_LINE_S then
    self.shown_at = system.now()
    output.stderr:line(line)
  end
end

---Asks once about each script in flight.
function Watch:poll()
  local running, under_way = {}, 0
  for _, number in ipairs(scripts.numbers(self.run, scripts.IN_FLIGHT)) do
    local name, percent, so_far = self.run.plan.tables[number].name, self:look_at(number)
    running[#running + 1] = percent and ("%s %.0f%%%s"):format(name, percent, figures.aside(so_far))
    under_way = under_way + (percent or 0) / 100
  end
  self.throughput:update(#scripts.numbers(self.run, { succeeded = true }) + under_way)
  self:show(running)
end

function Watch:pause()
  system.sleep(self.pause_s)
  self.pause_s = math.min(self.pause_s * 2, self.poll_s)
  errors.check_interrupt()
end

function Watch:__close()
  local _ <close> = self.throughput
  if output.stderr.redraws then
    output.stderr:status(nil)
  end
end

return Watch
