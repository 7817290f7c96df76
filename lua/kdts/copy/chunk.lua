-- Copies one chunk of a table, in parts that each commit with a checkpoint.
local account = require "kdts.copy.account"
local recovery = require "kdts.copy.recovery"
local rejects = require "kdts.copy.rejects"

---All that the copy of one chunk works with.
---@class kdts.ChunkCopy
---@field run kdts.Run
---@field table_index integer
---@field index integer of the chunk
---@field chunk kdts.Chunk
---@field target kdts.Target
---@field ledger? kdts.Ledger
---@field pipeline kdts.Pipeline
---@field batch kdts.Batch
---@field batch_rows integer
---@field checkpoint? kdts.Account the latest that is known
---@field in_doubt boolean an earlier try may have stored more than the checkpoint says
---@field on_rows fun(count: integer) were read
---@field on_commit fun(checkpoint: kdts.Account)

local chunk = {}

-- A full batch more than either stays under the 250,000 rows that a resumed run may repeat.
chunk.PART_ROWS = 200000
local PART_BYTES = 64 << 20

---@param table_plan kdts.TablePlan
---@param name? string
---@return kdts.ColumnPlan?
local function column_named(table_plan, name)
  for _, column in ipairs(table_plan.columns) do
    if column.name == name then
      return column
    end
  end
end

---Halves a refused range of rows until each bad row stands alone.
---@param writer kdts.Writer
---@param batch kdts.Batch
---@param first integer
---@param count integer
---@param on_refusal fun(row: integer, err: kdts.Error)
local function write_narrowing(writer, batch, first, count, on_refusal)
  local err = writer:write(batch, first, count)
  if err and count == 1 then
    on_refusal(first, err)
  elseif err then
    write_narrowing(writer, batch, first, count // 2, on_refusal)
    write_narrowing(writer, batch, first + count // 2, count - count // 2, on_refusal)
  end
end

---@param copy kdts.ChunkCopy
---@param writer kdts.Writer
---@param into kdts.Account
---@param piece kdts.RejectPiece
local function write_batch(copy, writer, into, piece)
  local batch, pipeline = copy.batch, copy.pipeline
  into.written = into.written + #batch
  write_narrowing(writer, batch, 1, #batch, function(row, err)
    into.written, into.rejected = into.written - 1, into.rejected + 1
    pipeline:refused(batch, row, into)
    piece:add {
      values = batch:texts(row),
      column = column_named(pipeline.table, err.column),
      reason = "the target refused the row: " .. err.message,
    }
  end)
end

---@param copy kdts.ChunkCopy
---@param start kdts.ChunkStart
---@param writer kdts.Writer
local function copy_part(copy, start, writer)
  local batch, so_far = copy.batch, start.account
  so_far.parts = so_far.parts + 1
  local piece <close> = rejects.piece(copy.run, copy.table_index, copy.index, so_far.parts)
  local rows, bytes = 0, 0
  copy.target:begin()
  while rows < chunk.PART_ROWS and bytes < PART_BYTES do
    so_far.done = not start.cursor:read(batch)
    if so_far.done then
      break
    end
    local read = #batch
    rows, bytes = rows + read, bytes + batch:bytes()
    copy.pipeline:process(batch, so_far, function(reject) piece:add(reject) end)
    rows = rows + math.max(#batch - read, 0)
    if start.present then
      so_far.written = so_far.written + start.present:take(copy.pipeline.hasher, batch)
    end
    if #batch > 0 then
      write_batch(copy, writer, so_far, piece)
    end
    copy.on_rows(read)
  end
  piece:save()
  if copy.ledger then
    copy.ledger:record(copy.target, copy.table_index, copy.index, so_far)
  end
  copy.target:commit()
end

---@param copy kdts.ChunkCopy
function chunk.copy(copy)
  if copy.ledger and copy.in_doubt then
    copy.checkpoint = copy.ledger:latest(copy.target, copy.table_index, copy.index)
    copy.in_doubt = false
  end
  if copy.checkpoint and copy.checkpoint.done then
    return copy.on_commit(copy.checkpoint)
  end
  local writer = copy.target:writer(copy.pipeline.table)
  local start <close> = recovery.start(copy)
  repeat
    copy_part(copy, start, writer)
    copy.checkpoint = account.copy(start.account)
    copy.on_commit(copy.checkpoint)
  until start.account.done
end

return chunk
