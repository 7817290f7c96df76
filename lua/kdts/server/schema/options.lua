-- The `metadata` options of a request: which parts of a schema are wanted.
local fields = require "kdts.server.fields"

local DEFAULTS =
  { primaryKey = true, constraint = true, comment = true, index = true, view = false }

---@param request table
---@return table<string, boolean>
return function(request)
  local given, options = fields.object(request, "metadata") or {}, {}
  for name, default in pairs(DEFAULTS) do
    local value = fields.flag(given, name)
    options[name] = value or value == nil and default
  end
  return options
end
