-- Tells databases apart. Another user or TLS setting is still the same database.
local core = require "kdts.core"
local url = require "kdts.base.url"

---@param address string
---@param folder? string where a relative path starts; default: here
---@return string
return function(address, folder)
  local endpoint = url.parse(address)
  local path = endpoint.path
  if path and not endpoint.host then
    path = core.system.real_path(folder and not path:find "^/" and folder .. "/" .. path or path)
      or path
  end
  return core.json.encode { endpoint.scheme, endpoint.host or "", endpoint.port or 0,
    endpoint.database or "", path or "" }
end
