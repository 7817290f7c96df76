-- The mock's side of spec/support/http_server.lua.
local Service = require "spec.support.kdts_mock.service"
local json = require("kdts.core").json
local scratch = require "spec.support.scratch"

local FOR_EVER_S = 3600

return function(options)
  local service = Service.new()
  return function(request)
    local settings = assert(json.decode(scratch.read(options.folder .. "/settings")))
    local path = request.path:gsub("^/kdts/api/v1", "")
    local body = request.method == "GET" and request.query or json.decode(request.body)
    local status, envelope = service:answer(path, body, settings)
    scratch.write(options.folder .. "/scripts.new", json.encode(service.jobs.scripts))
    assert(os.rename(options.folder .. "/scripts.new", options.folder .. "/scripts"))
    if not status then
      return { delay_s = FOR_EVER_S, drop = true }
    end
    local headers = status == 503 and { ["Retry-After"] = "0" } or nil
    return { status = status, json = envelope, headers = headers }
  end
end
