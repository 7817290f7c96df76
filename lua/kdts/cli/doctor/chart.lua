-- What the doctor found, in order.
local errors = require "kdts.base.errors"
local fix = require "kdts.base.fix"
local secrets = require "kdts.base.secrets"
local text = require "kdts.base.text"

---@alias kdts.CheckStatus "ok"|"skipped"|"warning"|"fault"

---@class kdts.DoctorCheck
---@field area string
---@field status kdts.CheckStatus
---@field message string
---@field fix? string
---@field fixes? kdts.Fix[]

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
---@param advice? string|kdts.Advice
function Chart:add(status, message, advice)
  local words, fixes = fix.split(advice)
  local printable = {}
  for index, each in ipairs(fixes or {}) do printable[index] = fix.printable(each) end
  table.insert(self.checks, {
    area = self.area,
    status = status,
    message = text.valid(secrets.scrub(message)),
    fix = words and text.valid(secrets.scrub(words)),
    fixes = fixes and printable,
  })
end

---@param side "source"|"target"
---@param ... string statements for an administrator to run there
---@return kdts.Advice
function Chart.grant(side, ...)
  return fix.advice("%s", fix.new("grant", { side = side, sql = { ... } }))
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
  self:add("fault", result.message, fix.of(result))
end

return Chart
