-- The server chooses how the client logs in. This one has no TLS, and asks for a given plugin.
local command = require "spec.support.command"
local uv = require "luv"

local PASSWORD = "tide-table"
local CAPABILITIES = 0x0008A209 -- protocol 4.1, a database, secure connection, plugins

local function packet(number, body)
  return string.pack("<I3B", #body, number) .. body
end

local GREETING = packet(0, string.pack("<BzI4zI2BI2I2Bc10zz", 10, "8.0.36", 1, "12345678",
  CAPABILITIES & 0xFFFF, 45, 2, CAPABILITIES >> 16, 21, "", "123456789012",
  "mysql_native_password"))

---What the server heard, and what the user was told.
local function log_in(plugin, data, tls)
  local listener, heard = uv.new_tcp(), ""
  assert(listener:bind("127.0.0.1", 0))
  listener:listen(8, function()
    local socket, asked = uv.new_tcp(), false
    listener:accept(socket)
    socket:write(GREETING)
    socket:read_start(function(_, piece)
      heard = heard .. (piece or "")
      if asked or not piece then return socket:close() end
      asked = true
      socket:write(packet(2, "\254" .. plugin .. "\0" .. data))
    end)
  end)
  local script = require("spec.support.scratch").file("login.lua", ([[
    local endpoint = require("kdts.base.url").parse "mysql://mover:%s@127.0.0.1:%d/d?tls=%s"
    print(select(2, pcall(require("kdts.connectors.sources").open, endpoint)).message)
  ]]):format(PASSWORD, listener:getsockname().port, tls))
  local result = command.kdtslua { script }
  listener:close()
  uv.run "nowait" -- luv crashes at exit if a handle is still closing
  return heard, result.stdout
end

describe("logging in to MySQL", function()
  for plugin, data in pairs { mysql_clear_password = "", dialog = "\5Password: " } do
    it("gives " .. plugin .. " no password in the clear when TLS is required", function()
      assert.matches(PASSWORD, log_in(plugin, data, "off"), 1, true)
      local heard, told = log_in(plugin, data, "require")
      assert.not_matches(PASSWORD, heard, 1, true)
      assert.matches("does not offer TLS", told)
    end)
  end

  it("does not put the server's own questions to the user", function()
    local _, told = log_in("dialog", "\3Your token: ", "off")
    assert.not_matches("Your token", told, 1, true)
    assert.matches("Lost connection", told, 1, true)
  end)
end)
