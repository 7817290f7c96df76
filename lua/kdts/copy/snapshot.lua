-- Gives all workers one view of the source, so that rows of different chunks and tables agree.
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
---@return boolean shared
function snapshot.share(pool, source, tables)
  pool:broadcast { action = "connect" }
  if all_same(pool:broadcast(BEGIN)) or #pool.workers == 1 or not source.hold_writes then
    return true
  end
  local names = {}
  for index, table_plan in ipairs(tables) do
    names[index] = table_plan.source_name
  end
  local release = source:hold_writes(names)
  if release then
    local _ <close> = setmetatable({}, { __close = function() release() end })
    pool:broadcast(BEGIN)
  end
  return release ~= nil
end

return snapshot
