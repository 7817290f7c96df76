-- The parts of InfluxDB 2's API that find a bucket. A real InfluxDB 1 answers its InfluxQL.
-- Options: token, org, bucket, unmapped, overridden (another bucket has its InfluxQL name), and
-- `retention_s`, `not_default` (the bucket is not its database's default policy), and
-- the url, database, user and password of that server.
local core = require "kdts.core"

return function(options)
  local function forward(request)
    if options.not_default and request.body:find "SHOW%%20TAG" then
      return { body = '{"results":[{"statement_id":0}]}' }
    end
    local reply = assert(core.http.request {
      url = options.url .. request.target,
      body = request.method == "POST" and request.body or nil,
      headers = { "Content-Type: application/x-www-form-urlencoded" },
      user = options.user,
      password = options.password,
    })
    return { status = reply.status, body = reply.body }
  end

  return function(request)
    local query = request.query
    if request.path == "/ping" then
      return { status = 204, headers = { ["X-Influxdb-Version"] = "v2.7.5" } }
    elseif request.headers.authorization ~= "Token " .. options.token then
      return { status = 401, json = { code = "unauthorized", message = "unauthorized access" } }
    elseif request.path == "/api/v2/buckets" then
      local found = query.org == options.org and query.name == options.bucket
      local rules = { { type = "expire", everySeconds = options.retention_s or 0 } }
      local bucket = found and { id = "b1", orgID = "a1", retentionRules = rules } or nil
      return { json = { buckets = core.json.array { bucket } } }
    elseif request.path == "/api/v2/dbrps" then
      local mapping = { bucketID = "b1", database = options.database, retention_policy = "autogen" }
      local by_name = query.db == options.database and query.rp == "autogen"
      if by_name and options.overridden then mapping.bucketID = "b2" end
      local found = query.orgID == "a1" and (by_name or query.bucketID == "b1")
        and not options.unmapped
      return { json = { content = core.json.array { found and mapping or nil } } }
    end
    return request.path == "/query" and forward(request) or { status = 404 }
  end
end
