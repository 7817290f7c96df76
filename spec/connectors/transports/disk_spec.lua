local scratch = require "spec.support.scratch"
local support = require "spec.connectors.transports.support"
local uv = require "luv"

describe("the local disk", function()
  local root = support.local_tree()

  support.conformance({ it = it, assert = assert, before_each = before_each }, {
    root = function() return root end,
    url = function(path) return path end,
    short_kind = "failed",
  })

  it("refuses a link that loops, a broken link and a device", function()
    local looping, broken = scratch.folder(), scratch.folder()
    assert(uv.fs_symlink(looping, looping .. "/again"))
    assert(uv.fs_symlink(broken .. "/nothing", broken .. "/a.csv"))
    support.listing_fails("failed", "folders deep", looping, looping)
    support.listing_fails("failed", "a.csv is listed, but cannot be opened", broken, broken)
    support.listing_fails("usage", "not a file", "/dev/null", "/dev/null")
  end)
end)
