-- MongoDB with authentication, filled through kdtslua's own driver.
local core = require "kdts.core"
local daemon = require "spec.support.servers.daemon"
local optional = require "spec.support.optional"
local scratch = require "spec.support.scratch"

local mongodb = { PASSWORD = "p@ss:w0rd/mg" }

local CREATE_USER = '{"createUser": "%s", "pwd": "%s", "roles": ["%s"]}'

local function send(server, database, user, text)
  local connection <close> = assert(core.connect("mongodb", {
    host = server.host, port = server.port, database = database, tls = "off",
    user = user, password = mongodb.PASSWORD, auth_source = "admin",
    connect_timeout_ms = 30000, timeout_ms = 30000,
  }))
  local started, err = connection:start_read { command = text, form = "json" }
  assert(started, err and err.message)
  local batch = core.batch(1)
  connection:read(batch)
  assert(not batch:text(1, 1):find "writeErrors", batch:text(1, 1))
end

local function run(server, text)
  send(server, "plant", "root", text)
end

local function insert(server, collection, documents)
  local list = table.concat(documents, ",")
  server:run(('{"insert": "%s", "documents": [%s]}'):format(collection, list))
end

---A server with `url` (of a user who can only read), `run(command)` and
---`insert(collection, documents)`, all in Extended JSON. `...` are more flags.
function mongodb.start(...)
  local folder, flags = scratch.folder(), { ... }
  local server = daemon.start {
    ready_text = "Waiting for connections",
    stop_signal = "sigkill",
    run = run,
    insert = insert,
    words = function(port)
      return {
        "sh", "-c", 'exec "$@" >&2', "sh", optional.mongod,
        "--dbpath", folder, "--bind_ip", daemon.HOST, "--port", port, "--nounixsocket", "--auth",
        "--wiredTigerCacheSizeGB", "0.25", "--setParameter=diagnosticDataCollectionEnabled=false",
        table.unpack(flags),
      }
    end,
  }
  send(server, "admin", nil, CREATE_USER:format("root", mongodb.PASSWORD, "root"))
  server:run(CREATE_USER:format("mover", mongodb.PASSWORD, "read"))
  server.url = ("mongodb://mover:%s@%s:%d/plant")
    :format(core.http.escape(mongodb.PASSWORD), server.host, server.port)
  return server
end

return mongodb
