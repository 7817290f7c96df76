-- Keeps a shard's journal on the target too, so that any machine can go on from it.
local ENTRIES = require "kdts.engine.runs.entries"
local Record = require "kdts.engine.shards.record"
local Run = require "kdts.engine.runs.run"
local agreement = require "kdts.engine.shards.agreement"
local swap = require "kdts.engine.swap"

local journal = {}

---@param plan kdts.Plan
---@return boolean
function journal.has_post_sql(plan)
  for _, table_plan in ipairs(plan.tables) do
    if table_plan.post_sql[1] then return true end
  end
  return plan.post_sql[1] ~= nil
end

---Takes up the shard where it was left, and sends its new entries to the target first.
---@param run kdts.Run
---@param record kdts.ShardRecord
---@param agreed kdts.Agreement
---@param shard kdts.ShardOfPlan
function journal.attach(run, record, agreed, shard)
  record:take_over(run.id)
  run:restore(record:read(shard.index))
  run:set("lineage", ("%s-%d"):format(shard.family, shard.index))
  for number in ipairs(run.plan.tables) do
    run:set("chunks", number, agreement.chunks(agreed, number, shard.index))
  end
  -- After post SQL or in a swap, the tables are not as they were read back, so that must stand.
  local keeps_verdict = journal.has_post_sql(run.plan) or swap.waiting(run)[1] ~= nil
  function run.mirror(entry, key, value)
    -- A worker holds SQLite's lock until its chunk ends. The checkpoint table has the commits
    -- before that.
    local is_midway = record.is_file and entry == ENTRIES.checkpoint and value and not value.done
    if entry.kept == "own" and not is_midway then
      record:write_own(key, value)
    elseif entry.kept == "common" or keeps_verdict and entry.kept == "verdict" then
      record:write_locked(Record.COMMON, key, value)
    end
  end
end

---Adds the other shards' chunks to the run, which then accounts for whole tables.
---@param run kdts.Run
---@param record kdts.ShardRecord
---@param agreed kdts.Agreement
---@param shard kdts.ShardOfPlan
function journal.gather(run, record, agreed, shard)
  local kept, gathered = {}, {}
  for index = 0, shard.count - 1 do kept[index] = record:read(index) end
  for number, cuts in ipairs(agreed.cuts) do
    local chunks, seen = agreement.chunks(agreed, number, shard.index), {}
    for _, cut in ipairs(cuts) do
      if cut.shard ~= shard.index then
        chunks[#chunks + 1], seen[cut.shard] = cut.chunk, (seen[cut.shard] or 0) + 1
        gathered[Run.key_of("checkpoint", number, #chunks)] =
          assert(kept[cut.shard][Run.key_of("checkpoint", number, seen[cut.shard])])
      end
    end
    gathered[Run.key_of("chunks", number)] = chunks
  end
  run:restore(gathered)
end

return journal
