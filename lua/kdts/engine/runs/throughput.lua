-- Samples of how far the copy has come. The gap between them grows with the time so far, so a
-- minute leaves about 140 in the journal, and a month about 800.
local errors = require "kdts.base.errors"
local system = require("kdts.core").system

local LEAST_GAP_S, GAP_SHARE = 0.25, 1 / 60

---Time counts only while some process copies. `done` is rows read, or through KDTS, tables.
---@alias kdts.RateSample { seconds: number, done: number }

---@class kdts.Throughput
---@field run kdts.Run
---@field count integer of samples
---@field last kdts.RateSample
---@field origin number on the clock
---@field done number
local Throughput = {}
Throughput.__index = Throughput

---@param run kdts.Run
---@return kdts.RateSample[]
function Throughput.samples(run)
  local samples = {}
  repeat
    local sample = run:get("sample", #samples + 1)
    samples[#samples + 1] = sample
  until not sample
  return samples
end

---Goes on from the run's last sample.
---@param run kdts.Run
---@return kdts.Throughput
function Throughput.start(run)
  local samples = Throughput.samples(run)
  local last = samples[#samples] or { seconds = 0, done = 0 }
  local self = { run = run, count = #samples, last = last, done = last.done }
  self.origin = system.now() - last.seconds
  return setmetatable(self, Throughput)
end

---@param self kdts.Throughput
local function record(self)
  self.count, self.last = self.count + 1, { seconds = system.now() - self.origin, done = self.done }
  self.run:set("sample", self.count, self.last)
end

---@param done number since the run began
function Throughput:update(done)
  self.done = done
  local gap_s = math.max(LEAST_GAP_S, self.last.seconds * GAP_SHARE)
  if system.now() - self.origin >= self.last.seconds + gap_s then
    record(self)
  end
end

function Throughput:__close()
  if self.done ~= self.last.done then
    -- A failure that is on its way up may be a full disk, and matters more than this one.
    errors.try(record, self)
  end
end

return Throughput
