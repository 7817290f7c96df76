local hadoop = require "spec.support.servers.hadoop"
local optional = require "spec.support.optional"
local support = require "spec.connectors.transports.support"

if optional.skips("Hadoop", pending) then return end

describe("HDFS", function()
  local server
  setup(function()
    server = hadoop.start()
    support.fill("/lake", server.put)
  end)
  teardown(function() server.stop() end)

  support.conformance({ it = it, assert = assert, before_each = before_each }, {
    root = function() return "/lake" end,
    url = function(path)
      return ("webhdfs://%s@%s:%d%s"):format(hadoop.USER, server.host, server.port, path)
    end,
  })

  it("leaves the RPC port to KDTS, and reads the same URL once it has the web port", function()
    local address = ("hdfs://%s:%d/lake"):format(server.host, server.rpc_port)
    support.listing_fails("usage", "RPC protocol, which stays with KDTS", address)
    assert.equal(4, #support.open(address .. "?http_port=" .. server.port):list "job")
  end)
end)
