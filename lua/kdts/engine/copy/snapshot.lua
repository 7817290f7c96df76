-- Gives all workers one view of the source, so that rows of different chunks and tables agree.
local errors = require "kdts.base.errors"

local snapshot = {}

local BEGIN = { action = "begin_snapshot" }

---@param positions (string|false)[]
---@return boolean
local function all_same(positions)
  for _, position in ipairs(positions) do
    if not position or position ~= positions[1] then
      return false
    end
  end
  return true
end

---@param pool kdts.Pool
---@param source kdts.Source the parent's own connection
---@param tables kdts.TablePlan[]
---@return boolean? shared nil if the source has no snapshots
function snapshot.share(pool, source, tables)
  pool:broadcast { action = "connect" }
  local exported = source.export_snapshot and source:export_snapshot()
  if exported then
    pool:broadcast { action = BEGIN.action, exported = exported }
    return true
  elseif all_same(pool:broadcast(BEGIN)) or source.needs_no_snapshot then
    return true
  elseif not source.hold_writes then
    return nil
  elseif #pool.workers.running == 1 then
    return true
  end
  local names = {}
  for _, table_plan in ipairs(tables) do
    for _, stored in ipairs(table_plan.selection.table.shards or { table_plan.selection }) do
      names[#names + 1] = stored.table.name
    end
  end
  local release = source:hold_writes(names)
  if not release then
    return false
  end
  local begun, err = errors.try(pool.broadcast, pool, BEGIN)
  -- A lock that cannot be released was lost, perhaps before the last snapshot began.
  local held_throughout = errors.try(release)
  if not begun then
    error(err, 0)
  end
  return held_throughout
end

return snapshot
