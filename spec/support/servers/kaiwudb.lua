-- KaiwuDB, reached through `psql`: the server in KDTSLUA_TEST_KAIWUDB, or else the mock.
local daemon = require "spec.support.servers.daemon"
local postgresql = require "spec.support.servers.postgresql"

local kaiwudb = {
  scheme = "kaiwudb",
  admin = "root",
  admin_database = "defaultdb",
  run = postgresql.run,
  rows = postgresql.rows,
}

local url = os.getenv "KDTSLUA_TEST_KAIWUDB" or ""
kaiwudb.is_real = url ~= ""

function kaiwudb.start()
  if kaiwudb.is_real then
    local host, port = url:match "^kaiwudb://root@([^:/]+):(%d+)/?$"
    assert(host, "KDTSLUA_TEST_KAIWUDB must look like kaiwudb://root@host:port")
    return { host = host, port = tonumber(port) }
  end
  local mock = require("spec.support.kaiwudb_mock").start()
  return { host = daemon.HOST, port = mock.port }
end

-- An insecure server, the only kind that lets root in without a certificate, refuses passwords.
function kaiwudb.create_user_sql(database, user, _, rights)
  return ("CREATE USER %s; GRANT %s ON DATABASE %s TO %s"):format(
    user, rights or "ALL", database.name, user)
end

return kaiwudb
