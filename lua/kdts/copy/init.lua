-- The copy: cuts tables into chunks, hands them to workers, and records what they commit.
local Ledger = require "kdts.copy.ledger"
local Pool = require "kdts.copy.pool"
local Worker = require "kdts.copy.worker"
local bar = require "kdts.ui.progress"
local output = require "kdts.ui.output"
local progress = require "kdts.copy.progress"
local rejects = require "kdts.copy.rejects"
local schedule = require "kdts.copy.schedule"
local snapshot = require "kdts.copy.snapshot"

local copy = {}

local CHUNK_ROWS = 100000

---@param run kdts.Run
---@param connections kdts.Connections
---@param number integer
---@return kdts.ChunkTask[] tasks that are still to do
local function tasks_of(run, connections, number)
  local chunks = run:once(progress.chunks_key(number), function()
    return connections:retrying(function()
      local selection = run.plan.tables[number].selection
      return connections:source():chunks(selection, connections.job.chunk_rows or CHUNK_ROWS)
    end)
  end)
  local tasks = {}
  for index, chunk in ipairs(chunks) do
    local checkpoint = run.facts[progress.chunk_key(number, index)]
    if not (checkpoint and checkpoint.done) then
      tasks[#tasks + 1] = {
        action = "copy",
        table = number,
        index = index,
        chunk = chunk,
        checkpoint = checkpoint or nil,
        in_doubt = checkpoint ~= nil,
      }
    end
  end
  return tasks
end

---@param run kdts.Run
---@param connections kdts.Connections
---@return kdts.ChunkQueue[] waves, integer task_count
local function queue_chunks(run, connections)
  local queues, count = {}, 0
  for wave, numbers in ipairs(schedule.waves(run.plan.tables)) do
    queues[wave] = schedule.queue()
    for _, number in ipairs(numbers) do
      local tasks = tasks_of(run, connections, number)
      queues[wave]:add(number, tasks, schedule.is_sequential(run.plan.tables[number]))
      count = count + #tasks
    end
  end
  return queues, count
end

---@param run kdts.Run
---@return integer? rows still to read; nil if unknown
local function rows_left(run)
  local total = 0
  for number, table_plan in ipairs(run.plan.tables) do
    if not table_plan.estimated_rows then
      return nil
    end
    total = total + math.max(table_plan.estimated_rows - progress.account(run, number).read, 0)
  end
  return total
end

---@param run kdts.Run
---@param pool kdts.Pool
---@param queue kdts.ChunkQueue
---@param on_rows fun(count: integer, table_name: string)
local function work_through(run, pool, queue, on_rows)
  local work = {}
  function work.next_task()
    local task = queue:take()
    if task and not task.in_doubt then
      run:record(progress.chunk_key(task.table, task.index), false)
    end
    return task
  end
  function work.on_event(task, event)
    local name = run.plan.tables[task.table].name
    if event.checkpoint then
      run:record(progress.chunk_key(task.table, task.index), event.checkpoint)
    elseif event.retry then
      local err = event.retry
      output.stderr:paragraph("", ("%s: %s: %s; trying again"):format(name, err.side, err.message))
      run:note("The source was read again after a failure, so not all rows are from one moment.")
    else
      on_rows(event.rows, name)
    end
  end
  function work.on_result(task)
    queue:finish(task)
  end
  pool:run(work)
end

---@param run kdts.Run
---@param connections kdts.Connections
---@param pool kdts.Pool
local function share_snapshot(run, connections, pool)
  if snapshot.share(pool, connections:source(), run.plan.tables) then
    return
  elseif connections.job.jobs then
    run:note("The readers could not share a snapshot, so not all rows are from one moment.")
  else
    pool:close(1)
    run:note("Several readers could not share a snapshot, so one did the work. "
      .. "If nothing writes to the source, --jobs is safe and faster.")
  end
end

---@param run kdts.Run
---@param connections kdts.Connections
local function copy_rows(run, connections)
  local job = connections.job
  local shown <close> = bar.start("Copying", rows_left(run))
  local queues, task_count = queue_chunks(run, connections)
  local max_writers = connections:target().max_writers or math.huge
  local size = math.min(Pool.size_for(job, task_count), max_writers)
  -- SQLite's locks do not survive a fork, and idle connections would time out during a long copy.
  connections:close()
  local pool <close> = Pool.start(size, Worker.handler(job, run, size))
  share_snapshot(run, connections, pool)
  connections:close()
  local rows = 0
  for _, queue in ipairs(queues) do
    work_through(run, pool, queue, function(count, table_name)
      rows = rows + count
      shown:update(rows, table_name)
    end)
  end
end

---Also for a copy that stopped half way, whose pieces must stay for when it goes on.
---@param run kdts.Run
---@return string[] pieces
function copy.join_rejects(run)
  local pieces = {}
  for number = 1, #run.plan.tables do
    local joined = rejects.join(run, number, progress.checkpoints(run, number))
    table.move(joined, 1, #joined, #pieces + 1, pieces)
  end
  return pieces
end

---@param run kdts.Run
---@param connections kdts.Connections
function copy.run(run, connections)
  local ledger = Ledger.of(run)
  run:once("ledger", function()
    local target = connections:target()
    return target.transactional and run.plan.mode ~= "data" and ledger:create(target)
  end)
  if not run.facts.copied then
    copy_rows(run, connections)
    local pieces = copy.join_rejects(run)
    run:record("copied", true)
    for _, path in ipairs(pieces) do
      os.remove(path)
    end
    os.remove(run.folder .. "/rejects/pieces")
  end
  if run.facts.ledger then
    connections:retrying(function() ledger:drop(connections:target()) end)
    run:record("ledger", false)
  end
end

return copy
