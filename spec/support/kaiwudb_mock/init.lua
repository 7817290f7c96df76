-- Stands in for KaiwuDB 3.2 where none runs. It speaks KaiwuDB's SQL over PostgreSQL's protocol,
-- loses what KaiwuDB loses, and leaves storage and evaluation to a private PostgreSQL database.
-- spec/kaiwudb/ holds it to replies recorded from a real server.
--
-- What it does not model fails with SQLSTATE XXDBL or a syntax error. Its known differences:
-- errors have KaiwuDB's codes but not always its words; transactions read committed rows and never
-- ask for a retry; statements sent in one string commit one by one; a table has at most 1,600
-- columns.
local daemon = require "spec.support.servers.daemon"
local databases = require "spec.support.databases"

local mock = {}

local SERVER = assert(package.searchpath("spec.support.kaiwudb_mock.server", package.path))

---A new, empty server, which ends with this process at the latest.
function mock.start()
  local store = databases.postgresql()
  local server = daemon.start {
    ready_text = "listening",
    options = { env = { LUA_PATH = package.path } },
    words = function(port)
      return { "lua5.4", SERVER, port, store.host, store.port, store.user, store.name }
    end,
  }
  return { port = server.port, stop = function() server:stop() end }
end

return mock
