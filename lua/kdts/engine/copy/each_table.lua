-- Does some reading for each of several tables, side by side, under one progress bar.
local Connections = require "kdts.engine.connections"
local Pool = require "kdts.engine.copy.pool"
local bar = require "kdts.base.progress"

---@class kdts.TableWork
---@field label string
---@field numbers? integer[] of the tables; default all
---@field estimated_rows? integer
---@field work fun(own: kdts.Connections, number: integer, on_rows: fun(count: integer)): any
---@field on_result? fun(number: integer, result: any) in this process, as each table ends

---`work` runs in a worker, and again from its start after a lost connection.
---@param connections kdts.Connections are closed, since none survives a fork
---@param plan kdts.Plan
---@param what kdts.TableWork
---@return table<integer, any> results by table number
return function(connections, plan, what)
  local tasks, results, rows = {}, {}, 0
  for index in ipairs(what.numbers or plan.tables) do
    tasks[index] = { table = what.numbers and what.numbers[index] or index }
  end
  if #tasks == 0 then
    return results
  end
  connections:close()
  local size = Pool.size_for(connections.job, #tasks)
  local own = Connections.new(connections.job, size)
  local shown <close> = bar.start(what.label, what.estimated_rows)
  local pool <close> = Pool.start(size, function(task, emit)
    return own:retrying(function()
      return what.work(own, task.table, function(count) emit { rows = count } end)
    end)
  end)
  local function on_result(task, result)
    results[task.table] = result
    if what.on_result then
      what.on_result(task.table, result)
    end
  end
  pool:run_all(tasks, on_result, function(task, event)
    rows = rows + event.rows
    shown:update(rows, plan.tables[task.table].name)
  end)
  return results
end
