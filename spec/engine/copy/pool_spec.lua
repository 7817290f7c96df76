local Pool = require "kdts.engine.copy.pool"
local core = require "kdts.core"
local lfs = require "lfs"
local scratch = require "spec.support.scratch"

local process = core.process

describe("a worker whose event gets no answer", function()
  it("does not go on to commit when its parent is gone", function()
    local committed, spawn = scratch.folder() .. "/committed", process.spawn
    finally(function() process.spawn = spawn end)
    -- The line is dead after the task, as in the moment between a parent's death and the worker's.
    function process.spawn(work)
      return spawn(function(parent)
        local messages = { parent:receive() }
        work {
          receive = function() return table.remove(messages) end,
          send = function(_, text) return parent:send(text) end,
        }
      end)
    end
    local pool <close> = Pool.start(1, function(_, emit)
      emit { intent = true }
      assert(io.open(committed, "w")):close()
    end)
    local tasks = { {} }
    local _, err = pcall(pool.run, pool,
      { next_task = function() return table.remove(tasks) end, on_event = function() end })
    assert.is_nil((lfs.attributes(committed)))
    assert.matches("parent is gone", err.message)
  end)

  it("is killed before it can see its channel close", function()
    local committed = scratch.folder() .. "/committed"
    local file <close> = assert(io.open(committed, "w"))
    file:setvbuf "no"
    -- It is a race, so the child spins, and gets time to move to a core of its own.
    for _ = 1, 40 do
      local channel = assert(process.spawn(function(parent)
        parent:send "intent"
        repeat until process.wait({ parent }, 0)[1]
        file:write "x"
      end))
      channel:receive()
      core.system.sleep(0.001)
      channel:close()
    end
    assert.equal("", scratch.read(committed))
  end)
end)
