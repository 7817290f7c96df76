local command = require "spec.support.command"
local socket = require "socket"
local uv = require "luv"

local HOLD_SERVERS = [[
  local databases = require "spec.support.databases"
  print(databases.mysql().port, databases.postgresql().port, databases.sqlite().path:match ".*/")
  io.flush()
  require("luv").sleep(60000)
]]

local function listens(port)
  local connection = socket.connect("127.0.0.1", port)
  return connection ~= nil and connection:close() == 1
end

describe("a killed spec process", function()
  it("leaves no server and no file behind", function()
    local process = command.spawn { "lua5.4", "-e", HOLD_SERVERS }
    local line = command.wait_until(function() return process:output().stdout:match ".*\n" end, 60)
    local mysql_port, postgresql_port, folder = line:match "(%d+)\t(%d+)\t(.*)\n"
    assert.truthy(listens(mysql_port) and listens(postgresql_port) and uv.fs_stat(folder))

    process:kill "sigkill"
    assert.truthy(command.wait_until(function()
      return not (listens(mysql_port) or listens(postgresql_port) or uv.fs_stat(folder))
    end, 20))
  end)
end)
