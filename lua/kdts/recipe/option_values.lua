-- The values of the options that a recipe declares with `kdts.options`.
local secrets = require "kdts.secrets"

local option_values = {}

---@param key string
---@return boolean
function option_values.is_secret(key)
  return (key:find("password") or key:find("secret") or key:find("token")) ~= nil
end

---Plans record these values, so one that holds a secret is kept where `pairs` does not see it.
---@param declarations table
---@param given table<string, any>
---@return table<string, any>
function option_values.of(declarations, given)
  local values, hidden = {}, {}
  for key, declaration in pairs(declarations) do
    local value = given[key]
    if value == nil then
      value = declaration.default
    end
    if type(value) == "string" and option_values.is_secret(key) then
      secrets.register(value)
    end
    local holds_secret = type(value) == "string" and secrets.scrub(value) ~= value
    local holder = holds_secret and hidden or values
    holder[key] = value
  end
  return setmetatable(values, { __index = hidden })
end

return option_values
