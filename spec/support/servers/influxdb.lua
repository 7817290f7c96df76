-- InfluxDB 1, which asks for a login and has a small max-row-limit.
local Server = require "kdts.connectors.series.server"
local daemon = require "spec.support.servers.daemon"
local http = require("kdts.core").http
local scratch = require "spec.support.scratch"

local influxdb = { USER = "mover", PASSWORD = "tide-gauge-9" }

local SETTINGS = [[
reporting-enabled = false
bind-address = "HOST:%d"
[meta]
dir = "FOLDER/meta"
[data]
dir = "FOLDER/data"
wal-dir = "FOLDER/wal"
query-log-enabled = false
[monitor]
store-enabled = false
[http]
bind-address = "HOST:%d"
auth-enabled = true
log-enabled = false
max-row-limit = 2
]]

local server
local made = 0

local function post(path, body)
  local reply = assert(http.request {
    url = ("http://%s:%d%s"):format(server.host, server.port, path),
    body = body,
    headers = { "Content-Type: application/x-www-form-urlencoded" },
    user = influxdb.USER,
    password = influxdb.PASSWORD,
  })
  assert(reply.status < 300 and not reply.body:find '"error"', reply.body)
end

local function start()
  local folder = scratch.folder()
  local settings = SETTINGS:gsub("%u+", { HOST = daemon.HOST, FOLDER = folder })
  server = daemon.start {
    ready_text = "Listening for signals",
    words = function(port)
      local file = scratch.write(folder .. "/settings", settings:format(daemon.free_port(), port))
      return { "influxd", "-config", file }
    end,
  }
  post("/query", Server.form {
    q = ("CREATE USER %s WITH PASSWORD '%s' WITH ALL PRIVILEGES")
      :format(influxdb.USER, influxdb.PASSWORD),
  })
end

---A new database with these points: url, name, server, run(statement) and write(lines, policy).
function influxdb.database(lines)
  if not server then start() end
  made = made + 1
  local name = "spec" .. made
  local database = { name = name, server = server }
  database.url = ("influxdb://%s:%s@%s:%d/%s")
    :format(influxdb.USER, influxdb.PASSWORD, server.host, server.port, name)
  function database.run(statement) post("/query", Server.form { q = statement, db = name }) end
  function database.write(text, policy)
    post("/write?" .. Server.form { db = name, rp = policy }, text)
  end
  database.run("CREATE DATABASE " .. name)
  database.write(lines)
  return database
end

return influxdb
