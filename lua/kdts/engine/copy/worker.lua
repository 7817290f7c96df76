-- What a worker process does for the copy.
local CheckpointTable = require "kdts.engine.copy.checkpoint_table"
local Pipeline = require "kdts.engine.copy.pipeline"
local Stopwatch = require "kdts.engine.copy.stopwatch"
local chunk = require "kdts.engine.copy.chunk"
local core = require "kdts.core"
local data = require "kdts.base.data"

-- KaiwuDB's time-series rate nearly quadruples from 1,000 to 20,000 rows a statement, and on any
-- target each batch costs a few round trips.
local BATCH_ROWS = 20000
-- Shared by all workers. Each needs about three times its batch, for the statement and its copy.
local BATCH_BUDGET_BYTES, LEAST_BATCH_BYTES, MOST_BATCH_BYTES = 10 << 20, 2 << 20, 6 << 20

---@class kdts.CopyWorker
---@field run kdts.Run
---@field connections kdts.Connections
---@field batch_bytes integer
local Worker = {}
Worker.__index = Worker

---@param connections kdts.Connections
---@param run kdts.Run
---@param worker_count integer
---@return fun(task: table, emit: kdts.Emit): any
function Worker.handler(connections, run, worker_count)
  local share = BATCH_BUDGET_BYTES // worker_count
  local self = setmetatable({
    run = run,
    connections = connections:for_worker(worker_count),
    batch_bytes = math.max(LEAST_BATCH_BYTES, math.min(share, MOST_BATCH_BYTES)),
  }, Worker)
  return function(task, emit) return self[task.action](self, task, emit) end
end

function Worker:connect()
  self.connections:retrying(function() self.connections:source() end)
end

---@param task { exported?: string }
---@return string|false position
function Worker:begin_snapshot(task)
  local connections = self.connections
  return connections:retrying(function()
    local source = connections:source()
    source:begin_snapshot(task.exported)
    connections.in_snapshot = true
    return source.snapshot_position and source:snapshot_position() or false
  end)
end

---@param task kdts.ChunkTask
---@param emit kdts.Emit
---@return kdts.RowCounts? undone as from `chunk.copy`
function Worker:copy(task, emit)
  local run, connections = self.run, self.connections
  local table_plan = run.plan.tables[task.table]
  local batch <close> = core.batch(table_plan.width, BATCH_ROWS, self.batch_bytes)
  local stopwatch = Stopwatch.start()
  local copy = data.overlay(task, {
    stopwatch = stopwatch,
    run = run,
    checkpoint_table = run:get("has_checkpoint_table") and CheckpointTable.of(run) or nil,
    batch = batch,
    batch_rows = BATCH_ROWS,
    on_intent = function(checkpoint) emit { intent = checkpoint } end,
    on_rows = function(count, bytes) emit { rows = count, bytes = bytes } end,
  })
  connections.on_retry = function(err)
    copy.in_doubt = true
    emit { retry = err }
  end
  local undone = connections:retrying(function(made_progress)
    batch:limit(BATCH_ROWS)
    copy.pipeline = Pipeline.new(connections, run.plan, table_plan)
    copy.target = connections:target()
    function copy.on_commit(checkpoint)
      made_progress()
      emit { checkpoint = checkpoint, spent = stopwatch:take() }
    end
    return chunk.copy(copy)
  end)
  if undone then
    -- The source is in the middle of a result.
    connections:close()
  end
  return undone
end

return Worker
