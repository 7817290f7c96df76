-- A Hadoop name node and data node. The jars are those that PySpark ships, with Debian's Jersey 1.
local command = require "spec.support.command"
local daemon = require "spec.support.servers.daemon"
local http = require("kdts.core").http
local optional = require "spec.support.optional"
local scratch = require "spec.support.scratch"
local uv = require "luv"

local hadoop = { USER = uv.os_get_passwd().username }

-- Java 11: on 8, Debian's Jersey fails at the first "%" in a URL.
local JAVA, SPARK = optional.java, optional.spark
local DEBIAN_JARS = { "jersey1-core", "jersey1-server", "jersey1-servlet", "jsr311-api", "asm" }

local function class_path(folder)
  local webapps = folder .. "/webapps/"
  command.check { "mkdir", "-p", webapps .. "hdfs", webapps .. "datanode", webapps .. "static" }
  local parts = { folder }
  for _, name in ipairs(DEBIAN_JARS) do
    parts[#parts + 1] = "/usr/share/java/" .. name .. ".jar"
  end
  parts[#parts + 1] = command.check {
    "find", SPARK, "-name", "*.jar", "-path", "*/pyspark/jars/*", "!", "-name", "jersey-*",
    "!", "-name", "*ws.rs*", "-printf", "%p:",
  }
  return table.concat(parts, ":")
end

local function change(server, path, query, body)
  local target = ("http://%s:%d/webhdfs/v1%s?user.name=%s&op=%s"):format(
    server.host, server.port, path:gsub("[^/]+", http.escape), hadoop.USER, query)
  local reply = assert(http.request { url = target, method = "PUT" })
  if reply.status == 307 then
    reply = assert(http.request { url = reply.headers.location, method = "PUT", body = body })
  end
  assert(reply.status < 300 and not reply.body:find "false", path .. ": " .. reply.body)
end

-- The data node misreads "+" and "%" in a name, so the name node gives the file its real one.
local function put(server, path, body)
  change(server, "/draft", "CREATE", body)
  change(server, path:match "^(.*)/", "MKDIRS")
  change(server, "/draft", "RENAME&destination=" .. http.escape(path))
end

---The server has `port` (the web port), `rpc_port`, `put(path, body)` and `stop()`.
function hadoop.start()
  local folder, host, rpc_port = scratch.folder(), daemon.HOST, daemon.free_port()
  local classes = class_path(folder)
  local function words(class, web_port, ...)
    return {
      JAVA, "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
      "-Dfile.encoding=UTF-8", "-Dlog4j.configuration=org/apache/spark/log4j-defaults.properties",
      "-cp", classes, "org.apache.hadoop.hdfs.server." .. class,
      "-Dhadoop.tmp.dir=" .. folder, "-Ddfs.replication=1",
      ("-Dfs.defaultFS=hdfs://%s:%d"):format(host, rpc_port),
      ("-Ddfs.namenode.http-address=%s:%d"):format(host, web_port),
      "-Ddfs.datanode.hostname=" .. host, "-Ddfs.datanode.address=" .. host .. ":0",
      "-Ddfs.datanode.http.address=" .. host .. ":0", "-Ddfs.datanode.ipc.address=" .. host .. ":0",
      ...
    }
  end
  command.check(words("namenode.NameNode", 0, "-format", "-force"))
  local name_node = daemon.start {
    ready_text = "NameNode RPC up",
    stop_signal = "sigkill",
    words = function(port) return words("namenode.NameNode", port) end,
  }
  local data_node = daemon.start {
    ready_text = "Successfully sent block report",
    stop_signal = "sigkill",
    words = function() return words("datanode.DataNode", name_node.port) end,
  }
  return {
    host = host,
    port = name_node.port,
    rpc_port = rpc_port,
    put = function(path, body) put(name_node, path, body) end,
    stop = function()
      data_node:stop()
      name_node:stop()
    end,
  }
end

return hadoop
