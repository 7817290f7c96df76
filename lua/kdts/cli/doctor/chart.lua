-- What the doctor found, in order.
local errors = require "kdts.base.errors"
local secrets = require "kdts.base.secrets"
local text = require "kdts.base.text"

---@alias kdts.CheckStatus "ok"|"skipped"|"warning"|"fault"
---@alias kdts.DoctorCheck { area: string, status: kdts.CheckStatus, message: string, fix?: string }

---@class kdts.Chart
---@field checks kdts.DoctorCheck[]
---@field area string of the checks that are being made
local Chart = {}
Chart.__index = Chart

---@return kdts.Chart
function Chart.new()
  return setmetatable({ checks = {} }, Chart)
end

---@param status kdts.CheckStatus
---@param message string
---@param fix? string
function Chart:add(status, message, fix)
  table.insert(self.checks, {
    area = self.area,
    status = status,
    message = text.valid(secrets.scrub(message)),
    fix = fix and text.valid(secrets.scrub(fix)),
  })
end

---Makes the checks of an area. What they raise is a fault, and the other areas go on.
---@param area string
---@param check fun(chart: kdts.Chart, ...): any
---@param ... any
---@return any result nil after a failure
function Chart:within(area, check, ...)
  self.area = area
  local ok, result = errors.try(check, self, ...)
  if ok then return result end
  if result.kind == "interrupted" then error(result, 0) end
  self:add("fault", result.message, result.hint)
end

return Chart
