-- A private server process on a free loopback port.
local command = require "spec.support.command"
local uv = require "luv"

local daemon = { HOST = "127.0.0.1" }

local Daemon = {}
Daemon.__index = Daemon

function daemon.free_port()
  local socket = uv.new_tcp()
  assert(socket:bind(daemon.HOST, 0))
  local port = socket:getsockname().port
  socket:close()
  uv.run "nowait"
  return port
end

-- Readiness is read from the log, because whatever answers on the port might not be ours.
function Daemon:is_ready()
  return self.process:output().stderr:find(self.ready_text, 1, true)
end

function Daemon:start()
  local process = command.spawn(self.words(self.port), self.options)
  self.process = process
  local settled = command.wait_until(function()
    return not process:running() or self:is_ready()
  end)
  if not (settled and process:running()) then
    error(("%s did not start\n%s"):format(process.program, process:output().stderr))
  end
end

function Daemon:stop()
  self.process:kill(self.stop_signal)
  self.process:wait()
end

---Cuts every connection, and comes back on the same port with the same data.
function Daemon:restart()
  self:stop()
  self:start()
end

---`server` has words(port), ready_text or is_ready, stop_signal and the options of `command.spawn`.
function daemon.start(server)
  server.host, server.port = daemon.HOST, daemon.free_port()
  setmetatable(server, Daemon):start()
  return server
end

return daemon
