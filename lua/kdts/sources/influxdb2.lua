-- InfluxDB 2, through the InfluxQL name that the server has for a bucket.
local Server = require "kdts.sources.series.server"
local base = require "kdts.sources.base"
local influxdb = require "kdts.sources.influxdb"

local influxdb2 = {}

local URL_HINT = "Write influxdb2://ORG@HOST/BUCKET, and give the token as the password."

---@param server kdts.SeriesServer
---@param organization string
---@param name string
---@return { database: string, retention_policy: string }
local function mapping_of(server, organization, name)
  local found = server:json {
    path = "/api/v2/buckets?" .. Server.form { org = organization, name = name },
  }
  local bucket = (found.buckets or {})[1] or Server.fail("failed",
    ('the token sees no bucket "%s" in "%s"'):format(name, organization), URL_HINT)
  local mappings = server:json {
    path = "/api/v2/dbrps?" .. Server.form { orgID = bucket.orgID, bucketID = bucket.id },
  }
  for _, mapping in ipairs(type(mappings.content) == "table" and mappings.content or {}) do
    if mapping.bucketID == bucket.id then return mapping end
  end
  Server.fail("failed", ('the bucket "%s" has no name in InfluxQL'):format(name),
    ("Give it one: influx v1 dbrp create --bucket-id %s --db NAME --rp autogen"):format(bucket.id))
end

---@param endpoint kdts.Endpoint
---@return kdts.Source
function influxdb2.open(endpoint)
  local organization = endpoint.params.org or endpoint.user
  if not (organization and endpoint.database and endpoint.password) then
    base.refuse("InfluxDB 2 needs an organization, a bucket and a token", URL_HINT)
  end
  local server = Server.new(endpoint, endpoint.password)
  local mapping = mapping_of(server, organization --[[@as string]], endpoint.database)
  return influxdb.source({ server = server, database = mapping.database },
    { mapping.retention_policy })
end

return influxdb2
