-- The mock's process, with a coroutine for each connection. Its arguments are its own port,
-- then the host, port, user and name of an empty PostgreSQL database.
local serve = require "spec.support.kaiwudb_mock.session"
local socket = require "socket"
local storage = require "spec.support.kaiwudb_mock.storage"
local wire = require "spec.support.kaiwudb_mock.wire"

local listener = assert(socket.bind("127.0.0.1", arg[1], 128))
local waiting = {} -- socket -> { task, direction }

local function resume(task, ...)
  local ok, awaited, direction = coroutine.resume(task, ...)
  if not ok then
    if awaited ~= wire.CLOSED then
      io.stderr:write(debug.traceback(task, tostring(awaited.message or awaited)), "\n")
    end
    coroutine.close(task)
  elseif awaited then
    waiting[awaited] = { task = task, direction = direction }
  end
end

local function wake(ready)
  if ready == listener then
    local accepted = assert(listener:accept())
    accepted:settimeout(0)
    resume(coroutine.create(serve), accepted)
  else
    local task = waiting[ready].task
    waiting[ready] = nil
    resume(task)
  end
end

collectgarbage("generational")
storage.prepare({ host = arg[2], port = arg[3], user = arg[4], database = arg[5] })
io.stderr:write("listening\n")

while true do
  local sockets = { read = { listener }, write = {} }
  for awaited, waiter in pairs(waiting) do
    table.insert(sockets[waiter.direction], awaited)
  end
  local readable, writable = socket.select(sockets.read, sockets.write)
  for _, ready in ipairs(table.move(writable, 1, #writable, #readable + 1, readable)) do
    wake(ready)
  end
end
