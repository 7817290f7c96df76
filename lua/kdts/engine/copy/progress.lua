-- How far a run's copy has come, as its journal tells it.
local row_counts = require "kdts.engine.copy.counts"

local progress = {}

---@param run kdts.Run
---@param table_index integer
---@return boolean whether some chunk was begun and not finished
function progress.is_cut_short(run, table_index)
  for chunk in ipairs(run:get("chunks", table_index) or {}) do
    local checkpoint = run:get("checkpoint", table_index, chunk)
    if checkpoint == false or checkpoint and not checkpoint.done then
      return true
    end
  end
  return false
end

---@param run kdts.Run
---@param table_index integer
---@return table<integer, kdts.RowCounts> checkpoints by chunk
---@return integer chunk_count
function progress.checkpoints(run, table_index)
  local checkpoints, count = {}, #(run:get("chunks", table_index) or {})
  for chunk = 1, count do
    checkpoints[chunk] = run:get("checkpoint", table_index, chunk) or nil
  end
  return checkpoints, count
end

---@param run kdts.Run
---@param table_index integer
---@return kdts.RowCounts of all that is committed
function progress.row_counts(run, table_index)
  local total = row_counts.new()
  for _, checkpoint in pairs((progress.checkpoints(run, table_index))) do
    row_counts.add(total, checkpoint)
  end
  return total
end

return progress
