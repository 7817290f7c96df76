-- Loopback sockets for what no HTTP client would send, and a database that never answers.
local command = require "spec.support.command"
local uv = require "luv"

local raw = {}

local WAIT_SECONDS = 20

-- The server may hang up while a spec still writes.
local broken_pipe = uv.new_signal()
broken_pipe:start("sigpipe", function() end)
broken_pipe:unref()

local Client = {}
Client.__index = Client

function Client:close()
  if not self.socket:is_closing() then self.socket:close() end
  self.closed = true
end

---All that came before the server hung up.
function Client:wait()
  assert(command.wait_until(function() return self.closed end, WAIT_SECONDS), "no end of reply")
  return self.received
end

---Connects and sends, without waiting. With `hang_up`, leaves once the bytes are out.
function raw.send(port, bytes, hang_up)
  local client = setmetatable({ socket = uv.new_tcp(), received = "" }, Client)
  client.socket:connect("127.0.0.1", port, function(failure)
    if failure then return client:close() end
    client.socket:read_start(function(_, piece)
      if not piece then return client:close() end
      client.received = client.received .. piece
    end)
    client.socket:write(bytes, function()
      if hang_up then client:close() end
    end)
  end)
  return client
end

---The bytes of a request. `headers` are added to a good client's; false takes one away.
function raw.request(method, path, headers, body)
  local all = {
    Host = "127.0.0.1",
    ["Content-Type"] = body and "application/json",
    ["Content-Length"] = body and #body,
  }
  for name, value in pairs(headers or {}) do
    all[name] = value
  end
  local lines = { ("%s %s HTTP/1.1"):format(method, path) }
  for name, value in pairs(all) do
    lines[#lines + 1] = value and name .. ": " .. value or nil
  end
  return table.concat(lines, "\r\n") .. "\r\n\r\n" .. (body or "")
end

---The HTTP status and KDTS's code in a reply.
function raw.outcome(reply)
  return { tonumber(reply:match "^HTTP/1%.%d (%d+)"), tonumber(reply:match '{"code":(%d+)') }
end

---Accepts connections and says nothing: { port, sockets, close }.
function raw.silent_listener()
  local listener, sockets = uv.new_tcp(), {}
  assert(listener:bind("127.0.0.1", 0))
  listener:listen(64, function()
    sockets[#sockets + 1] = uv.new_tcp()
    listener:accept(sockets[#sockets])
  end)
  local function close()
    listener:close()
    for _, socket in ipairs(sockets) do
      socket:close()
    end
    uv.run "nowait"
  end
  return { port = listener:getsockname().port, sockets = sockets, close = close }
end

return raw
