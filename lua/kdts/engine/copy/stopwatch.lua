-- Where a copy's time goes: to the source, the target, a throttle or kdtslua itself.
local system = require("kdts.core").system

---@alias kdts.Party "source"|"target"|"throttle"|"kdtslua"
---@alias kdts.Spent table<kdts.Party, number> seconds

---@class kdts.Stopwatch
---@field spent kdts.Spent
---@field wall number
---@field cpu number
local Stopwatch = {}
Stopwatch.__index = Stopwatch

---@type kdts.Party[]
Stopwatch.PARTIES = { "source", "target", "throttle", "kdtslua" }

---@return kdts.Stopwatch
function Stopwatch.start()
  return setmetatable({ spent = {}, wall = system.now(), cpu = os.clock() }, Stopwatch)
end

---@param party kdts.Party
---@param seconds number
function Stopwatch:charge(party, seconds)
  self.spent[party] = (self.spent[party] or 0) + seconds
end

---Charges the time since the last lap: the waiting to `party`, and the computing to kdtslua.
---@param party kdts.Party
---@param embedded? boolean the party computes inside this process
function Stopwatch:lap(party, embedded)
  local wall, cpu = system.now(), os.clock()
  local computed = embedded and 0 or math.min(cpu - self.cpu, wall - self.wall)
  self:charge("kdtslua", computed)
  self:charge(party, wall - self.wall - computed)
  self.wall, self.cpu = wall, cpu
end

---@return kdts.Spent since the last call
function Stopwatch:take()
  local spent = self.spent
  self.spent = {}
  return spent
end

---@param spent kdts.Spent
---@return { party: kdts.Party, shares: kdts.Spent }? bottleneck
function Stopwatch.judge(spent)
  local total, slowest, shares = 0, "source", {}
  for _, party in ipairs(Stopwatch.PARTIES) do
    total = total + (spent[party] or 0)
    slowest = (spent[party] or 0) > (spent[slowest] or 0) and party or slowest
  end
  for _, party in ipairs(Stopwatch.PARTIES) do
    shares[party] = total > 0 and math.floor(100 * (spent[party] or 0) / total + 0.5) / 100 or 0
  end
  return total > 0 and { party = slowest, shares = shares } or nil
end

return Stopwatch
