-- How far a run's copy has come, as its journal tells it.
local account = require "kdts.engine.copy.counts"

local progress = {}

---@param table_index integer
---@return string key of the table's list of chunks
function progress.chunks_key(table_index)
  return "chunks/" .. table_index
end

---@param table_index integer
---@param chunk integer
---@return string key of the chunk's latest checkpoint, which is false from its start to its first
function progress.chunk_key(table_index, chunk)
  return ("chunk/%d/%d"):format(table_index, chunk)
end

---@param table_index integer
---@return string key of how many rows the table held at first, if its commits are counted
function progress.held_key(table_index)
  return "held/" .. table_index
end

---@param table_index integer
---@return string key of the rejects for which an all-or-nothing table was last rolled back
function progress.undone_key(table_index)
  return "undone/" .. table_index
end

---@param table_index integer
---@return string key of the kdts.Merged of a catch-up or a repair
function progress.merged_key(table_index)
  return "merged/" .. table_index
end

---@param table_index integer
---@return string key of the kdts.ShareProof of a share's own rows
function progress.proof_key(table_index)
  return "proof/" .. table_index
end

---@param run kdts.Run
---@param table_index integer
---@return boolean whether some chunk was begun and not finished
function progress.is_cut_short(run, table_index)
  for chunk in ipairs(run.facts[progress.chunks_key(table_index)] or {}) do
    local checkpoint = run.facts[progress.chunk_key(table_index, chunk)]
    if checkpoint == false or checkpoint and not checkpoint.done then
      return true
    end
  end
  return false
end

---@param run kdts.Run
---@param table_index integer
---@return table<integer, kdts.Account> checkpoints by chunk
---@return integer chunk_count
function progress.checkpoints(run, table_index)
  local checkpoints, count = {}, #(run.facts[progress.chunks_key(table_index)] or {})
  for chunk = 1, count do
    checkpoints[chunk] = run.facts[progress.chunk_key(table_index, chunk)] or nil
  end
  return checkpoints, count
end

---@param run kdts.Run
---@param table_index integer
---@return kdts.Account of all that is committed
function progress.account(run, table_index)
  local total = account.new()
  for _, checkpoint in pairs((progress.checkpoints(run, table_index))) do
    account.add(total, checkpoint)
  end
  return total
end

return progress
