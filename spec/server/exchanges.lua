-- The documented exchanges, and the server's operations called as a request would call them.
local errors = require "kdts.base.errors"
local json = require("kdts.core").json
local scratch = require "spec.support.scratch"

local exchanges = {}

local all = {}
for _, exchange in ipairs(json.decode(scratch.read "spec/fixtures/kdts/exchanges.json")) do
  all[exchange.name] = json.encode(exchange)
end

function exchanges.get(name)
  return json.decode((assert(all[name], name)))
end

---Returns the reply's data, or nil and the error.
function exchanges.call(operation, request, context)
  local ok, outcome = errors.try(require("kdts.server.operations." .. operation),
    json.decode(json.encode(request)), context or { folder = scratch.folder() })
  if not ok then return nil, outcome end
  return json.decode(json.encode(outcome))
end

function exchanges.datasource(type, database, engine)
  return {
    engine = engine or "RELATIONAL", type = type, host = database.host, port = database.port,
    username = database.user, password = database.password or "", dbName = database.name,
    isTarget = type == "KAIWUDB",
  }
end

return exchanges
