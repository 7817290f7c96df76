local scratch = require "spec.support.scratch"
local support = require "spec.connectors.transports.support"
local vsftpd = require "spec.support.servers.vsftpd"

local root = support.local_tree()

local function address(scheme, server, rest, password)
  return ("%s://anonymous:%s@%s:%d%s"):format(
    scheme, password or vsftpd.PASSWORD, server.host, server.port, rest)
end

describe("FTP", function()
  local server
  setup(function() server = vsftpd.start {} end)
  teardown(function() server:stop() end)

  support.conformance({ it = it, assert = assert, before_each = before_each }, {
    root = function() return root end,
    url = function(path) return address("ftp", server, path) end,
  })

  it("takes paths within the URL's, and within the login folder", function()
    local location = support.open(address("ftp", server, root))
    assert.equal("zero", support.read(location, location:list("job/part-0")[1]))
    assert.equal(vsftpd.PASSWORD .. "\n", support.read(location, location:list("/~/passwords")[1]))
  end)

  it("does not take a refused login for a lost connection", function()
    support.listing_fails("failed", "Check the user", address("ftp", server, root, "wr0ng-one"))
  end)

  it("does not take a folder that it may not read for an empty one", function()
    local private = scratch.folder()
    support.listing_fails("failed", "may not read this folder", address("ftp", server, private))
  end)

  it("does not fall back to plain FTP when TLS is wanted", function()
    support.listing_fails("failed", "?tls=off", address("ftp", server, root .. "?tls=verify"))
  end)

  it("wants verified TLS beyond loopback", function()
    local options = support.open("ftp://files.invalid/a"):stream_options { path = "/a" }
    assert.same({ true, false }, { options.stream_ftp_tls, options.stream_insecure })
  end)
end)

describe("FTPS", function()
  local server
  setup(function() server = vsftpd.start { tls = true } end)
  teardown(function() server:stop() end)

  support.conformance({ it = it, assert = assert, before_each = before_each }, {
    root = function() return root end,
    url = function(path) return address("ftps", server, path .. "?ca_file=" .. server.ca_file) end,
  })

  it("refuses an unknown certificate unless the URL opts out", function()
    support.listing_fails("failed", "?ca_file=PATH", address("ftps", server, root))
    assert.equal(4, #support.open(address("ftps", server, root .. "?tls=require")):list "job")
  end)
end)
