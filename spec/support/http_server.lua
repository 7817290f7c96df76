-- A scriptable HTTP or HTTPS server on loopback, in a process of its own. It records requests.
--
--   local server = http_server.start { tls = true }    -- server.url, server.ca_file
--   server:script { { status = 503, times = 2 }, { path = "/health", json = { code = 0 } } }
--   server:requests()    -- { method, target, path, query, headers, body, time_s }, oldest first
--   server:stop()
--
-- A request gets the first reply that fits and is not used up, or else 404. A reply has:
--   method, path      what it answers; default anything
--   times             how often; default always
--   status, headers   default 200, and none
--   body or json      text, or a value to encode
--   delay_s           a pause before answering; other requests are served meanwhile
--   drop              close the connection without a word
--   cut               close it after this many bytes of the body
--   endless           repeat the body for ever, with `pause_s` between the copies
--
-- For a server with state, `start { handler = "a.module", options = {...} }`. The module returns a
-- function of the options, which returns a function from a request to a reply. It answers what the
-- script does not.
local command = require "spec.support.command"
local daemon = require "spec.support.servers.daemon"
local json = require("kdts.core").json
local scratch = require "spec.support.scratch"

local http_server = {}

local Server = {}
Server.__index = Server

---Writes key.pem and certificate.pem, and returns the path of the latter.
function http_server.make_certificate(folder)
  command.check {
    "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
    "-nodes", "-days", "2", "-subj", "/CN=kdtslua spec",
    "-addext", "subjectAltName=IP:" .. daemon.HOST,
    "-keyout", folder .. "/key.pem", "-out", folder .. "/certificate.pem",
  }
  return folder .. "/certificate.pem"
end

---Replaces the replies, and forgets the requests so far.
function Server:script(replies)
  scratch.write(self.folder .. "/requests", "")
  scratch.write(self.folder .. "/script.new", json.encode(json.array(replies)))
  assert(os.rename(self.folder .. "/script.new", self.folder .. "/script"))
end

function Server:requests()
  local requests = {}
  for line in scratch.read(self.folder .. "/requests"):gmatch "([^\n]+)\n" do
    requests[#requests + 1] = assert(json.decode(line))
  end
  return requests
end

function Server:stop()
  self.daemon:stop()
end

function http_server.start(settings)
  settings = settings or {}
  local self = setmetatable({ folder = scratch.folder() }, Server)
  self.ca_file = settings.tls and http_server.make_certificate(self.folder) or nil
  scratch.write(self.folder .. "/settings", json.encode(settings))
  self:script {}
  self.daemon = daemon.start {
    words = function(port)
      return { "lua5.4", "spec/support/http_server/process.lua", port, self.folder }
    end,
    options = { env = { LUA_PATH = package.path, LUA_CPATH = package.cpath } },
    ready_text = "listening",
  }
  self.host, self.port = self.daemon.host, self.daemon.port
  self.url = ("%s://%s:%d"):format(settings.tls and "https" or "http", self.host, self.port)
  return self
end

return http_server
