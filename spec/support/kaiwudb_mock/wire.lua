-- PostgreSQL's message framing. On a non-blocking socket it yields to the server's loop.
local wire = {}
wire.__index = wire

wire.PROTOCOL = 0x30000
wire.CLOSED = { sqlstate = "08006", message = "the connection is closed" }

function wire.new(socket)
  socket:setoption("tcp-nodelay", true)
  return setmetatable({ socket = socket, pending = {} }, wire)
end

function wire:wait(problem, direction)
  if problem ~= "timeout" then
    error(wire.CLOSED, 0)
  end
  coroutine.yield(self.socket, direction)
end

function wire:read(size)
  local parts = {}
  while size > 0 do
    local data, problem, partial = self.socket:receive(size)
    parts[#parts + 1] = data or partial
    size = size - #parts[#parts]
    if not data then
      self:wait(problem, "read")
    end
  end
  return table.concat(parts)
end

function wire:read_body() return self:read(string.unpack(">i4", self:read(4)) - 4) end

function wire:receive()
  local kind = self:read(1)
  return kind, self:read_body()
end

function wire:send(kind, body)
  body = body or ""
  self.pending[#self.pending + 1] = kind .. string.pack(">i4", #body + 4) .. body
end

function wire:flush()
  local data, sent = table.concat(self.pending), 0
  self.pending = {}
  while sent < #data do
    local last, problem, partial = self.socket:send(data, sent + 1)
    sent = last or partial
    if not last then
      self:wait(problem, "write")
    end
  end
end

function wire:close() self.socket:close() end

wire.__close = wire.close

-- Reads a counted list of `format` items, and returns it with the next position.
function wire.unpack_list(format, body, at)
  local items, count = {}
  count, at = string.unpack(">I2", body, at)
  for index = 1, count do
    items[index], at = string.unpack(format, body, at)
  end
  return items, at
end

-- The same for values, where NULL is false.
function wire.unpack_values(body, at)
  local values, count = {}
  count, at = string.unpack(">I2", body, at)
  for index = 1, count do
    local size = string.unpack(">i4", body, at)
    values[index] = size >= 0 and body:sub(at + 4, at + 3 + size)
    at = at + 4 + math.max(size, 0)
  end
  return values, at
end

function wire.pack_list(format, items)
  local parts = { string.pack(">I2", #items) }
  for index, item in ipairs(items) do
    parts[index + 1] = item and string.pack(format, item) or "\255\255\255\255"
  end
  return table.concat(parts)
end

return wire
