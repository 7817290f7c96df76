local command = require "spec.support.command"
local core = require "kdts.core"
local lfs = require "lfs"
local scratch = require "spec.support.scratch"

describe("core.connect", function()
  it("says when there is no such driver", function()
    assert.matches("no driver named 'abacus'", select(2, core.connect("abacus", {})).message)
  end)

  local alone = scratch.folder() .. "/kdtslua"
  lazy_setup(function() command.check { "cp", command.executable, alone } end)

  for name in lfs.dir("core/modules") do
    if name:find "^%a" and lfs.attributes(("core/modules/%s/module.mk"):format(name)) then
      it(("names the packages of the module %s, when it is missing"):format(name), function()
        local script = ([[print(select(2, require("kdts.core").connect(%q, {})).message)]])
        local said = command.check { alone, scratch.file("connect.lua", script:format(name)) }
        assert.matches("without its " .. name .. " module.*Install %w", said)
      end)
    end
  end
end)
