-- What `make tools` brings. Specs that lack a part are skipped aloud, unless
-- KDTSLUA_TEST_ALL_TOOLS says that all must be there.
local command = require "spec.support.command"
local uv = require "luv"

local function tool(variable, path)
  return os.getenv(variable) or uv.fs_realpath("build/tools/" .. path)
end

local function driver(name)
  return uv.fs_realpath(("%s/kdts/drivers/%s.so"):format(command.executable:match "(.*)/", name))
end

local optional = {
  chdb = uv.fs_realpath "build/tools/clickhouse/node_modules",
  java = tool("KDTSLUA_TEST_JAVA", "jdk/bin/java"),
  minio = tool("KDTSLUA_TEST_MINIO", "minio/bin/minio"),
  mongod = tool("KDTSLUA_TEST_MONGOD", "mongodb/bin/mongod"),
  mysqld = tool("KDTSLUA_TEST_MYSQLD", "mysql/bin/mysqld"),
  pure_ftpd = tool("KDTSLUA_TEST_PURE_FTPD", "pure-ftpd/usr/sbin/pure-ftpd"),
  node = uv.fs_realpath "build/tools/node/bin/node",
  spark = tool("KDTSLUA_TEST_SPARK", "spark"),
}

local PRESENT = {
  ["The current ClickHouse"] = optional.node and optional.chdb,
  Hadoop = optional.java and optional.spark,
  MinIO = optional.minio,
  MongoDB = driver "mongodb" and optional.mongod,
  MySQL = optional.mysqld,
  ["Pure-FTPd"] = optional.pure_ftpd,
  ["Parquet and ORC"] = driver "parquet" and driver "orc",
}

function optional.has(part)
  assert(PRESENT[part] or not os.getenv "KDTSLUA_TEST_ALL_TOOLS", part .. " is missing")
  return PRESENT[part] ~= nil
end

---Whether the specs of a part must be left out. If so, it says so through busted's `pending`.
function optional.skips(part, pending)
  if optional.has(part) then return false end
  pending(part .. ": run `make tools test-slow` to install what these specs need")
  return true
end

return optional
