-- KDTS's ten endpoints, over the state of one server.
local Jobs = require "spec.support.kdts_mock.jobs"
local data = require "kdts.base.data"
local json = require("kdts.core").json
local preview = require "spec.support.kdts_mock.preview"
local refuse = require "spec.support.kdts_mock.refuse"
local run_sql = require "spec.support.kdts_mock.target"
local sql = require "kdts.rules.dialects.sql"

local Service = {}
Service.__index = Service

function Service.new()
  return setmetatable({ jobs = Jobs.new(), executes = 0, created = {} }, Service)
end

local ENDPOINTS = {}

ENDPOINTS["/health"] = function() return { status = "UP" } end

ENDPOINTS["/datasource/validate"] = function(_, body, settings)
  local fault = (settings.unreachable or {})[body.isTarget and "target" or "source"]
  return fault and "Connection failed: " .. fault or "SUCCEED"
end

ENDPOINTS["/datasource/databases"] = function(self, body, settings)
  if body.isTarget then
    return json.array(data.join(settings.target_databases, data.names(self.created)))
  end
  return json.array(settings.source_databases or { settings.metadata and settings.metadata.name })
end

ENDPOINTS["/datasource/metadata"] = function(_, _, settings)
  return settings.metadata or refuse(3001, "this type has no metadata")
end

ENDPOINTS["/metadata/preview"] = function(_, body, settings) return preview(body, settings) end

ENDPOINTS["/metadata/execute"] = function(self, body, settings)
  local script, target = body.ddlScript, body.target
  if body.autoDdl and settings.live then
    local kind = target.engine == "TIMESERIES" and "TS DATABASE" or "DATABASE"
    -- It may be there already; any other fault shows with the first table.
    run_sql(target, "defaultdb", ("CREATE %s %s"):format(kind, sql.quote_name(script.dbName)))
  end
  for _, statements in ipairs(body.autoDdl and { script.table, script.view } or {}) do
    for _, name in ipairs(data.names(statements)) do
      local fault = (settings.refuse_ddl or {})[name]
        or settings.live and run_sql(target, script.dbName, statements[name])
      if fault then
        refuse(3003, fault)
      end
    end
    self.created[script.dbName] = true
  end
  return "/opt/kdts/data/sql/kaiwudb_ddl_1772442001.sql"
end

ENDPOINTS["/datax/build"] = function(self, body) return self.jobs:build(body) end

ENDPOINTS["/datax/execute"] = function(self, body, settings)
  self.executes = self.executes + 1
  local mishap = (settings.executes or {})[self.executes]
  if mishap == "busy" then
    refuse(5001, "the thread pool is full")
  elseif mishap == "refused" then
    refuse(4002, "DataX could not be started")
  end
  local logs = mishap ~= "lost" and self.jobs:execute(body, settings)
  return logs, mishap == "timeout" or mishap == "lost"
end

ENDPOINTS["/datax/status"] = function(self, body, settings)
  return self.jobs:status(body.scriptName, settings)
end

ENDPOINTS["/datax/control"] = function(self, body, settings)
  if body.action == "KILL" then
    return self.jobs:kill(body.scriptName)
  end
  return self.jobs:status(body.scriptName, settings)
end

---Returns the HTTP status and the envelope; nothing if the caller is to be left waiting.
function Service:answer(path, body, settings)
  if not ENDPOINTS[path] then
    return 404, { code = 9999, message = "there is no " .. path, data = json.null }
  end
  local ok, value, silent = pcall(ENDPOINTS[path], self, body, settings)
  if ok and silent then
    return nil
  elseif ok then
    return 200, { code = 0, message = "success", data = value }
  end
  local fault = type(value) == "table" and value or { code = 9999, message = value }
  local status = ({ [5001] = 503, [9999] = 500 })[fault.code] or 200
  return status, { code = fault.code, message = fault.message, data = json.null }
end

return Service
