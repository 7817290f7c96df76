local client = require "kdts.connectors.kdts"
local uv = require "luv"

local support = {}

-- The environment beats arguments, so a developer's own server would get these calls.
for name in pairs(uv.os_environ()) do
  if name:find "^KDTS_" then
    uv.os_unsetenv(name)
  end
end

function support.client(server, options)
  options = options or {}
  options.url = options.url or server.url
  return client.new(options)
end

function support.success(data)
  return { json = { code = 0, message = "success", data = data } }
end

return support
