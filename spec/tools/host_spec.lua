local command = require "spec.support.command"
local scratch = require "spec.support.scratch"

local function start_script(text, env)
  return command.start({ scratch.file("script.lua", text) }, { cwd = scratch.folder(), env = env })
end

local function output_of(text, env)
  local result = start_script(text, env):wait()
  assert.equal(0, result.status, result.stderr)
  return result.stdout
end

describe("the executable", function()
  it("carries its modules, under their real file names", function()
    assert.equal("lua/kdts/base/errors.lua\ttable\n", output_of [[
      print(debug.getinfo(require("kdts.base.errors").raise).short_src, type((require "kdts.core")))
    ]])
  end)

  it("carries the stock recipes byte for byte", function()
    assert.equal(scratch.read "recipes/mysql_to_ts.lua",
      output_of 'io.write(require("kdts.bundle").recipes.mysql_to_ts)')
  end)

  it("keeps the C locale", function()
    assert.equal("C\n", output_of("print(os.setlocale())", { LC_ALL = "C.UTF-8" }))
  end)

  it("survives SIGPIPE and exits 130 on SIGINT", function()
    local process = start_script 'io.write("ready"):flush() while true do end'
    assert.truthy(command.wait_until(function() return process:output().stdout == "ready" end, 20))
    process:kill "sigpipe"
    assert.is_nil(command.wait_until(function() return not process:running() end, 0.1))
    process:kill "sigint"
    assert.equal(130, process:wait().status)
  end)

  it("fails when its output cannot be written", function()
    local script = scratch.file("script.lua", 'io.write "report"')
    local result = command.run { "sh", "-c", '"$0" "$1" > /dev/full', command.executable, script }
    assert.equal(1, result.status)
    assert.matches("cannot write the output", result.stderr)
  end)
end)
