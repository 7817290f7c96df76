-- Keeps a share's journal on the target too, so that any machine can go on from it.
local Record = require "kdts.engine.shards.record"
local Run = require "kdts.engine.runs.run"
local agreement = require "kdts.engine.shards.agreement"
local data = require "kdts.base.data"
local progress = require "kdts.engine.copy.progress"

local journal = {}

-- By the first word of a fact's key.
local OWN = data.set { "chunk", "undone", "ledger", "copied", "finished" }
local COMMON = data.set { "sql", "baseline", "incomplete", "ready" }
local VERDICT = data.set { "found", "compared" }

---@param plan kdts.Plan
---@return boolean
local function has_post_sql(plan)
  for _, table_plan in ipairs(plan.tables) do
    if table_plan.post_sql[1] then return true end
  end
  return plan.post_sql[1] ~= nil
end

---@param run kdts.Run
---@param facts table<string, any>
function journal.restore(run, facts)
  for key, value in pairs(facts) do
    if run.facts[key] ~= value then Run.record(run, key, value) end
  end
end

---Takes up the share where it was left, and sends its new facts to the target first.
---@param run kdts.Run
---@param record kdts.ShareRecord
---@param agreed kdts.Agreement
---@param share kdts.Share
function journal.attach(run, record, agreed, share)
  record:take_over(run.id)
  journal.restore(run, record:read(share.index))
  run:record("lineage", ("%s-%d"):format(share.family, share.index))
  for number in ipairs(run.plan.tables) do
    run:record(progress.chunks_key(number), agreement.chunks(agreed, number, share.index))
  end
  -- Post SQL may change rows, so what was read back before it must stand.
  local keeps_verdict = has_post_sql(run.plan)
  ---@diagnostic disable-next-line: duplicate-set-field
  function run.record(_, key, value)
    local kind = key:match("^[^/]*")
    -- A worker holds SQLite's lock until its chunk ends. The ledger has the commits before that.
    local is_midway = record.is_file and kind == "chunk" and value and not value.done
    if OWN[kind] and not is_midway then
      record:write_own(key, value)
    elseif COMMON[kind] or keeps_verdict and VERDICT[kind] then
      record:write_locked(Record.COMMON, key, value)
    end
    Run.record(run, key, value)
  end
end

---Adds the other shares' chunks to the run, which then accounts for whole tables.
---@param run kdts.Run
---@param record kdts.ShareRecord
---@param agreed kdts.Agreement
---@param share kdts.Share
function journal.gather(run, record, agreed, share)
  local facts, gathered = {}, {}
  for index = 0, share.count - 1 do facts[index] = record:read(index) end
  for number, cuts in ipairs(agreed.cuts) do
    local chunks, seen = agreement.chunks(agreed, number, share.index), {}
    for _, cut in ipairs(cuts) do
      if cut.share ~= share.index then
        chunks[#chunks + 1], seen[cut.share] = cut.chunk, (seen[cut.share] or 0) + 1
        gathered[progress.chunk_key(number, #chunks)] =
          assert(facts[cut.share][progress.chunk_key(number, seen[cut.share])])
      end
    end
    gathered[progress.chunks_key(number)] = chunks
  end
  journal.restore(run, gathered)
end

return journal
