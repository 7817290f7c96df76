-- MinIO, which checks signatures as S3 does.
local daemon = require "spec.support.servers.daemon"
local http = require("kdts.core").http
local optional = require "spec.support.optional"
local scratch = require "spec.support.scratch"

local minio = { KEY = "mover", SECRET = "minio/s3cret+key" }

local function put(server, path, body)
  local reply = assert(http.request {
    url = server.url .. path:gsub("[^/]+", http.escape),
    method = "PUT",
    body = body,
    headers = { "x-amz-content-sha256: UNSIGNED-PAYLOAD", "Content-Type: text/plain" },
    user = minio.KEY,
    password = minio.SECRET,
    aws_sigv4 = "aws:amz:eu-west-1:s3",
  })
  assert(reply.status == 200, reply.body)
end

---The server has `url` and `put(path, body)`. Its region is eu-west-1, and its bucket is "lake".
function minio.start()
  local folder = scratch.folder()
  local server = daemon.start {
    ready_text = "API:",
    stop_signal = "sigkill",
    options = {
      env = {
        HOME = scratch.folder(),
        MINIO_UPDATE = "off",
        MINIO_BROWSER = "off",
        MINIO_CALLHOME_ENABLE = "off",
        MINIO_SITE_REGION = "eu-west-1",
        MINIO_ROOT_USER = minio.KEY,
        MINIO_ROOT_PASSWORD = minio.SECRET,
      },
    },
    words = function(port)
      return { optional.minio, "server", folder, "--address", daemon.HOST .. ":" .. port }
    end,
  }
  server.url = ("http://%s:%d"):format(server.host, server.port)
  server.put = function(path, body) put(server, path, body) end
  server.put("/lake", "")
  return server
end

return minio
