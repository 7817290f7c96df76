-- A bare client for servers that trust their users. It shows what a driver would hide.
local socket = require "socket"
local wire = require "spec.support.kaiwudb_mock.wire"

local client = {}

local function fields(body)
  local found = {}
  for key, value in body:gmatch("([^\0])([^\0]*)\0") do
    found[key] = value
  end
  return { sqlstate = found.C, message = found.M }
end

local readers = {}

function readers.T(reply, body)
  local count, at = string.unpack(">I2", body)
  reply.columns, reply.rows = {}, {}
  for index = 1, count do
    local column = {}
    column.name, column.table_oid, column.position, column.oid, at =
      string.unpack(">zI4i2I4xxxxxxxx", body, at)
    reply.columns[index] = column
  end
end

function readers.D(reply, body) reply.rows[#reply.rows + 1] = wire.unpack_values(body, 1) end

function readers.C(reply, body) reply.tag = string.unpack("z", body) end

function readers.E(reply, body) reply.error = fields(body) end

function readers.N(reply, body)
  reply.notices = reply.notices or {}
  table.insert(reply.notices, fields(body).message)
end

function readers.S(reply, body)
  local name, value = string.unpack("zz", body)
  reply.settings = reply.settings or {}
  reply.settings[name] = value
end

function readers.R(_, body)
  assert(string.unpack(">i4", body) == 0, "the server asks for a password")
end

function readers.G(_, _, link, copy_data)
  for _, data in ipairs(copy_data) do
    link:send("d", data)
  end
  link:send("c")
  link:flush()
end

local function await_reply(link, copy_data)
  link:flush()
  local reply = {}
  while true do
    local kind, body = link:receive()
    if kind == "Z" then
      reply.status = body
      return reply
    elseif readers[kind] then
      readers[kind](reply, body, link, copy_data)
    end
  end
end

-- Returns the link and the server's greeting. A `timeout_s` of 0 is for use in a coroutine.
function client.connect(address, timeout_s)
  local link = wire.new(assert(socket.connect(address.host, address.port)))
  link.socket:settimeout(timeout_s)
  link:send(
    "",
    string.pack(">i4zzzzx", wire.PROTOCOL, "user", address.user, "database", address.database)
  )
  return link, await_reply(link)
end

function client.query(link, sql, copy_data)
  link:send("Q", sql .. "\0")
  return await_reply(link, copy_data)
end

-- The extended protocol. `formats` holds 1 for each binary value.
function client.execute(link, sql, binding)
  link:send("P", string.pack("zz", "", sql) .. wire.pack_list(">I4", binding.oids))
  link:send(
    "B",
    table.concat({
      "\0\0",
      wire.pack_list(">i2", binding.formats),
      wire.pack_list(">s4", binding.values),
      wire.pack_list(">i2", { binding.binary_results and 1 or 0 }),
    })
  )
  link:send("D", "P\0")
  link:send("E", string.pack(">zi4", "", 0))
  link:send("S")
  return await_reply(link)
end

return client
