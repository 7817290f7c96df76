-- The server's process, with a coroutine for each connection. Arguments: its port and its folder.
local json = require("kdts.core").json
local socket = require "socket"
local url = require "socket.url"

local TICK_S = 0.005

local folder = arg[2]

local function read_json(name)
  local file <close> = io.open(folder .. "/" .. name, "rb")
  return file and assert(json.decode(file:read "a"))
end

local settings = read_json "settings"
local handler = settings.handler and require(settings.handler)(settings.options or {})
local script = {}

-- Lets the others run if the socket is merely not ready, and otherwise ends this connection.
local function await(fault, direction)
  if fault ~= "timeout" and fault ~= "wantread" and fault ~= "wantwrite" then
    coroutine.yield "closed"
  end
  coroutine.yield(fault == "timeout" and direction or fault)
end

local function pause(seconds)
  local deadline = socket.gettime() + (seconds or 0)
  repeat
    coroutine.yield(seconds and "paused" or "ready")
  until socket.gettime() >= deadline
end

local function receive(connection, pattern)
  local text, fault, partial = connection:receive(pattern)
  while not text do
    await(fault, "wantread")
    text, fault, partial = connection:receive(pattern, partial)
  end
  return text
end

local function send(connection, text)
  local done, fault, last = connection:send(text)
  while not done do
    await(fault, "wantwrite")
    done, fault, last = connection:send(text, last + 1)
  end
end

local function secure(plain)
  local connection = assert(require("ssl").wrap(plain, {
    mode = "server",
    protocol = "any",
    key = folder .. "/key.pem",
    certificate = folder .. "/certificate.pem",
  }))
  connection:settimeout(0)
  return connection
end

local function shake_hands(connection)
  local done, fault = connection:dohandshake()
  while not done do
    await(fault)
    done, fault = connection:dohandshake()
  end
end

local function read_request(connection)
  local request = { headers = {}, query = {} }
  request.method, request.target = receive(connection, "*l"):match "^(%u+) (%S+) HTTP/"
  if not request.method then
    coroutine.yield "closed"
  end
  request.path = request.target:gsub("^http://[^/]*", ""):match "^[^?]*"
  for name, value in request.target:gmatch "[?&]([^=&]+)=([^&]*)" do
    request.query[url.unescape(name)] = url.unescape(value)
  end
  for name, value in function() return receive(connection, "*l"):match "^(.-):%s*(.*)" end do
    request.headers[name:lower()] = value
  end
  local size = tonumber(request.headers["content-length"]) or 0
  request.body = size > 0 and receive(connection, size) or ""
  request.time_s = socket.gettime()
  return request
end

local function record(request)
  local file <close> = assert(io.open(folder .. "/requests", "ab"))
  file:write(json.encode(request), "\n")
end

local function choose_reply(request)
  if os.rename(folder .. "/script", folder .. "/script.taken") then
    script = read_json "script.taken"
  end
  for _, reply in ipairs(script) do
    local fits = (reply.path or request.path) == request.path
      and (reply.method or request.method) == request.method
    if fits and reply.times ~= 0 then
      reply.times = reply.times and reply.times - 1
      return reply
    end
  end
  return handler and handler(request) or { status = 404 }
end

local function write_reply(connection, reply)
  local body = reply.json ~= nil and json.encode(reply.json) or reply.body or ""
  local lines = { ("HTTP/1.1 %d Scripted"):format(reply.status or 200), "Connection: close" }
  lines[#lines + 1] = not reply.endless and "Content-Length: " .. #body or nil
  lines[#lines + 1] = reply.json ~= nil and "Content-Type: application/json" or nil
  for name, value in pairs(reply.headers or {}) do
    lines[#lines + 1] = name .. ": " .. value
  end
  send(connection, table.concat(lines, "\r\n") .. "\r\n\r\n" .. body:sub(1, reply.cut))
  while reply.endless do
    pause(reply.pause_s)
    send(connection, body)
  end
end

local function serve(connection)
  if settings.tls then
    shake_hands(connection)
  end
  local request = read_request(connection)
  record(request)
  local reply = choose_reply(request)
  pause(reply.delay_s)
  if not reply.drop then
    write_reply(connection, reply)
  end
  return "closed"
end

local listener = assert(socket.bind("127.0.0.1", arg[1], 128))
listener:settimeout(0)
io.stderr:write "listening\n"

local tasks = {} -- by connection
while true do
  local accepted = listener:accept()
  if accepted then
    accepted:settimeout(0)
    tasks[settings.tls and secure(accepted) or accepted] = coroutine.wrap(serve)
  end
  local waits = { wantread = { listener }, wantwrite = {}, paused = {}, ready = {} }
  for connection, task in pairs(tasks) do
    local state = task(connection)
    if state == "closed" then
      tasks[connection] = nil
      connection:close()
    else
      table.insert(waits[state], connection)
    end
  end
  socket.select(waits.wantread, waits.wantwrite, waits.ready[1] and 0 or waits.paused[1] and TICK_S)
end
