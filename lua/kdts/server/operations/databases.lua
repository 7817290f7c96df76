-- POST /datasource/databases.
local attempt = require "kdts.server.attempt"
local databases = require "kdts.connectors.source.databases"
local datasource = require "kdts.server.datasource"
local fields = require "kdts.server.fields"
local json = require("kdts.core").json

---@param request table a DataSource
---@param context table
---@return string[]
return function(request, context)
  local side = fields.flag(request, "isTarget") and "target" or "source"
  local endpoint = datasource.endpoint(request, context, side)
  if side == "target" and context.rehearse then
    return json.array { fields.text(request, "dbName") } -- it stands for whichever is named
  end
  if side == "target" then endpoint.database = nil end -- it may not have been made yet
  local has_any = databases.exist_in(endpoint.scheme)
  return json.array(has_any and attempt("2001", databases.list, endpoint) or {})
end
