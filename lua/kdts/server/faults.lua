-- Failures that carry one of KDTS's codes.
local errors = require "kdts.base.errors"

local faults = {}

---@param code integer|string such as 1001
---@param message string
---@return kdts.Error
function faults.new(code, message)
  return errors.new { kind = "failed", side = "kdts", code = tostring(code), message = message }
end

---@param code integer|string
---@param message string
---@return any nothing it never returns, so it may follow an `or`
function faults.raise(code, message)
  error(faults.new(code, message), 0)
end

return faults
