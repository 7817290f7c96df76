local command = require "spec.support.command"
local daemon = require "spec.support.servers.daemon"
local optional = require "spec.support.optional"
local scratch = require "spec.support.scratch"
local support = require "spec.connectors.transports.support"
local uv = require "luv"

describe("Pure-FTPd", function()
  if optional.skips("Pure-FTPd", pending) then return end
  if uv.getuid() ~= 0 then return pending "Pure-FTPd starts only as root" end

  local server, address
  local folder = scratch.folder()
  setup(function()
    command.check { "chmod", "755", folder }
    -- Its own list of users, so that the machine needs no account for it.
    local users = scratch.file("users", ("mover:%s:65534:65534::%s/./::::::::::::\n")
      :format(command.check { "openssl", "passwd", "-6", "ftp-s3cret" }:match "%S+", folder))
    command.check { (optional.pure_ftpd:gsub("sbin/pure%-ftpd$", "bin/pure-pw")), "mkdb",
      users .. ".pdb", "-f", users }
    server = daemon.start {
      is_ready = function(self)
        local listening = ("0100007F:%04X 00000000:0000 0A"):format(self.port)
        return scratch.read("/proc/net/tcp"):find(listening, 1, true)
      end,
      words = function(port)
        return { optional.pure_ftpd, "-S", daemon.HOST .. "," .. port, "-H", "-E", "-f", "none",
          "-g", users .. ".pid", "-l", "puredb:" .. users .. ".pdb" }
      end,
    }
    address = ("ftp://mover:ftp-s3cret@%s:%d"):format(server.host, server.port)
  end)
  teardown(function() server:stop() end)

  it("fails a listing that it ends at 10,000 names, and reads one that is whole", function()
    for index = 1, 9990 do scratch.write(("%s/a%d.log"):format(folder, index), "") end
    for index = 1, 5 do scratch.write(("%s/z%d.csv"):format(folder, index), "n\n1\n") end
    assert.equal(5, #support.open(address):list "/*.csv")
    for index = 6, 15 do scratch.write(("%s/z%d.csv"):format(folder, index), "n\n1\n") end
    support.listing_fails("failed", "cut the listing short", address .. "/*.csv")
    assert.equal(1, #support.open(address):list "/z9.csv")
  end)
end)
