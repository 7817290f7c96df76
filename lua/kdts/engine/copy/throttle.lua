-- Holds the reading of a live source to a rate in rows or bytes a second.
local core = require "kdts.core"
local errors = require "kdts.base.errors"

-- Each batch is this much of a second's allowance, so that the load is even.
local BATCH_S = 0.1

---@class kdts.Throttle
---@field rows_per_s number
---@field bytes_per_s number
---@field due number when the rows read so far are paid for
---@field batch_rows integer
local Throttle = {}
Throttle.__index = Throttle

---@param job kdts.Job
---@return boolean
function Throttle.is_wanted(job)
  return (job.max_rows_per_second or job.max_bytes_per_second) ~= nil
end

---@param job kdts.Job
---@param readers integer that share the rate
---@return kdts.Throttle?
function Throttle.new(job, readers)
  return Throttle.is_wanted(job) and setmetatable({
    rows_per_s = (job.max_rows_per_second or math.huge) / readers,
    bytes_per_s = (job.max_bytes_per_second or math.huge) / readers,
    due = 0,
    batch_rows = 1,
  }, Throttle) or nil
end

---@return integer
function Throttle:most_rows()
  return self.batch_rows
end

---Waits until the batch is paid for. Time that the target took counts; idle time is not saved up.
---@param batch kdts.Batch just read
function Throttle:pay(batch)
  local cost_s = math.max(#batch / self.rows_per_s, batch:bytes() / self.bytes_per_s)
  if cost_s > 0 then
    self.batch_rows = math.max(1, math.floor(math.min(BATCH_S * #batch / cost_s, 1 << 31)))
  end
  self.due = math.max(self.due + cost_s, core.system.now())
  while core.system.now() < self.due do
    core.system.sleep(self.due - core.system.now())
    errors.check_interrupt()
  end
end

return Throttle
