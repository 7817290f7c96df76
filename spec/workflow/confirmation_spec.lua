local command = require "spec.support.command"
local scratch = require "spec.support.scratch"
local terminal = require "spec.support.terminal"

local function has(text, part) assert.matches(part, text, 1, true) end

-- A script that takes a sample plan to the gates.
local function script(count, action, setup)
  return scratch.file("gates.lua", ([[
    local plan = dofile("spec/workflow/terminal/sample.lua").plan(%d, %q)
    local job = { yes = arg[1] == "--yes", interactive = require("kdts.base.prompt").available() }
    %s
    require("kdts.workflow.terminal.plan_view").show(job, plan)
    local gates = require "kdts.workflow.gates"
    gates.check(job, plan)
    gates.confirm(plan, { job = job, save_plan = function() return "saved in kept.json" end })
    print "PASSED"
  ]]):format(count, action, setup or ""))
end

describe("the gates", function()
  it("stop with no terminal, even if a pipe says yes, and save the plan", function()
    local result = command.kdtslua({ script(1, "create") }, { stdin = "yes\n" })
    assert.equal(3, result.status)
    has(result.stderr, "Add --yes")
    has(result.stderr, "saved in kept.json")
  end)

  it("let --yes through, after the reminder and the names of all that is dropped", function()
    local result = command.kdtslua { script(60, "replace"), "--yes" }
    has(result.stdout, "PASSED")
    assert.matches("Back up.*drops these.*t1, t2, .* t60\n", result.stderr)
    assert.is_nil(result.stdout:find "\27")
  end)

  it("do not let --yes past a blocking finding", function()
    local setup = 'plan.findings[1] = { code = "x", blocks = true, message = "m", fix = "redo" }'
    local result = command.kdtslua { script(1, "create", setup), "--yes" }
    assert.equal(3, result.status)
    assert.matches("1 blocking finding.*redo", result.stderr)
  end)

  describe("at a terminal", function()
    it("take Enter and Ctrl-D for no", function()
      for _, key in ipairs { "\n", "\4" } do
        local session = terminal.kdtslua { script(1, "create") }
        session:expect "copy the rows?"
        session:type(key)
        local result = session:wait()
        assert.equal(3, result.status)
        has(result.screen, "saved in kept.json")
        has(result.screen, "\27[1mPlan via")
      end
    end)

    it("ask about drops apart, show all the SQL on request, and ask again if unclear", function()
      local session = terminal.kdtslua({ script(50, "replace") }, { env = { NO_COLOR = "1" } })
      session:answer("Drop them?", "maybe")
      session:answer("Drop them?", "Y")
      session:answer("yes/no/show", "show")
      session:expect "CREATE TABLE t50 "
      session:answer("yes/no", "yes")
      local result = session:wait()
      has(result.screen, "PASSED")
      assert.is_nil(result.screen:find "\27")
    end)
  end)
end)
