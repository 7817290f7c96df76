-- POST /datasource/validate. As in KDTS, a failed connection is a success whose data says why.
local attempt = require "kdts.serve.attempt"
local databases = require "kdts.sources.databases"
local datasource = require "kdts.serve.datasource"
local errors = require "kdts.errors"
local fields = require "kdts.serve.fields"
local locations = require "kdts.sources.files.locations"
local schemes = require "kdts.url.schemes"
local secrets = require "kdts.secrets"
local sources = require "kdts.sources"
local targets = require "kdts.targets"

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
