-- POST /datasource/validate. As in KDTS, a failed connection is a success whose data says why.
local attempt = require "kdts.server.attempt"
local databases = require "kdts.connectors.source.databases"
local datasource = require "kdts.server.datasource"
local errors = require "kdts.base.errors"
local fields = require "kdts.server.fields"
local locations = require "kdts.connectors.files.locations"
local schemes = require "kdts.base.url.schemes"
local secrets = require "kdts.base.secrets"
local sources = require "kdts.connectors.sources"
local targets = require "kdts.connectors.targets"

---@param endpoint kdts.Endpoint
---@param side "source"|"target"
---@param engine kdts.Engine
local function connect(endpoint, side, engine)
  if side == "target" then
    targets.open(endpoint, engine):close()
  elseif schemes.known[endpoint.scheme].files then
    locations.open(endpoint):check_login()
  elseif not endpoint.database and databases.exist_in(endpoint.scheme) then
    databases.list(endpoint)
  else
    sources.open(endpoint):close()
  end
end

---@param request table a DataSource
---@param context table
---@return string
return function(request, context)
  local side = fields.flag(request, "isTarget") and "target" or "source"
  local endpoint = datasource.endpoint(request, context, side)
  local ok, err = errors.try(attempt, "2001", connect, endpoint, side, datasource.engine(request))
  return ok and "SUCCEED" or secrets.scrub(err.message)
end
