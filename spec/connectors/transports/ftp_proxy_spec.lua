local command = require "spec.support.command"
local scratch = require "spec.support.scratch"
local uv = require "luv"

describe("FTP through an HTTP proxy", function()
  it("asks for a tunnel, and gives the proxy no password", function()
    local proxy, heard = uv.new_tcp(), ""
    assert(proxy:bind("127.0.0.1", 0))
    proxy:listen(8, function()
      local socket = uv.new_tcp()
      proxy:accept(socket)
      socket:read_start(function(_, piece)
        heard = heard .. (piece or "")
        socket:close()
      end)
    end)
    local port = proxy:getsockname().port
    local script = scratch.file("fetch.lua", ([[
      require("kdts.core").http.request { url = "ftp://files.localhost:%d/a.csv",
        user = "mover", password = "tide-table", ftp_tls = true }
    ]]):format(port))
    command.kdtslua({ script },
      { env = { ftp_proxy = "http://127.0.0.1:" .. port, no_proxy = false, NO_PROXY = false } })
    proxy:close()
    uv.run "nowait" -- luv crashes at exit if a handle is still closing
    assert.matches("^CONNECT files%.localhost:", heard)
    assert.not_matches("Authorization", heard)
  end)
end)
