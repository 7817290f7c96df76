-- Keeps the passwords of requests out of errors and traces.
local json = require("kdts.core").json
local secrets = require "kdts.base.secrets"

local redact = {}

local MASK = "***"

---@type table<string, true>
local registered = {}

---@param secret any
local function register(secret)
  if type(secret) == "string" and not registered[secret] then
    registered[secret] = true
    secrets.register(secret)
    secrets.register(json.encode(secret):sub(2, -2))
  end
end

---Notes the passwords of a DataSource, or of a request that holds some.
---@param request table
function redact.remember(request)
  for _, datasource in pairs { request, request.source, request.target } do
    if type(datasource) == "table" then
      register(datasource.password)
      register(tostring(datasource.url):match("[?&;][Pp]assword=([^&;]+)"))
    end
  end
end

---@param value any changed in place
---@return any
local function mask(value)
  if type(value) == "table" then
    for key, item in pairs(value) do
      value[key] = key == "password" and type(item) == "string" and MASK or mask(item)
    end
  end
  return type(value) == "string" and secrets.scrub(value) or value
end

---@param body? string
---@return any decoded or the text, if it is not JSON
local function body_of(body)
  return body and body ~= "" and mask(json.decode(body) or body) or nil
end

---@param event table as the core gives it
---@return kdts.TraceEvent
function redact.event(event)
  event.request, event.response = body_of(event.request), body_of(event.response)
  event.error = mask(event.error)
  return event
end

return redact
