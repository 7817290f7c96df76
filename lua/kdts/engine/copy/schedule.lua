-- The order in which chunks are copied.
local data = require "kdts.base.data"

local schedule = {}

---A table that exists may have foreign keys that are in force, so its parents go first. In a cycle
---no order helps, and the plan's is kept.
---@param tables kdts.TablePlan[]
---@return integer[][] waves of table numbers; each starts when the one before has ended
function schedule.waves(tables)
  local numbers, depths, waves = {}, {}, {}
  for number, table_plan in ipairs(tables) do
    numbers[table_plan.name] = number
  end
  local function depth_of(number)
    if not depths[number] then
      local table_plan, depth = tables[number], 1
      depths[number] = 0
      for _, parent in ipairs(table_plan.parents or {}) do
        depth = math.max(depth, numbers[parent] and depth_of(numbers[parent]) + 1 or 1)
      end
      depths[number] = depth
    end
    return depths[number]
  end
  for number = 1, #tables do
    local depth = depth_of(number)
    waves[depth] = waves[depth] or {}
    table.insert(waves[depth], number)
  end
  return waves
end

---Whether a table's chunks must be written one after another, in the order of its key.
---@param table_plan kdts.TablePlan
---@return boolean
function schedule.is_sequential(table_plan)
  return data.has(table_plan.parents or {}, table_plan.name)
end

---@alias kdts.CopyTask kdts.ChunkTask|{ action: "count", table: integer }

---@class kdts.ChunkQueue
---@field lanes { tasks: kdts.CopyTask[], taken: integer, sequential?: boolean, busy?: boolean }[]
---@field lane_of table<table, table> by task
---@field first_open integer
local Queue = {}
Queue.__index = Queue

---@return kdts.ChunkQueue
function schedule.queue()
  return setmetatable({ lanes = {}, lane_of = {}, first_open = 1 }, Queue)
end

---@param tasks kdts.CopyTask[]
---@param sequential? boolean
function Queue:add(tasks, sequential)
  local lane = { tasks = tasks, taken = 0, sequential = sequential }
  table.insert(self.lanes, lane)
  for _, task in ipairs(tasks) do self.lane_of[task] = lane end
end

---@return kdts.CopyTask?
function Queue:take()
  for index = self.first_open, #self.lanes do
    local lane = self.lanes[index]
    if lane.taken == #lane.tasks then
      self.first_open = index == self.first_open and index + 1 or self.first_open
    elseif not lane.busy then
      lane.taken, lane.busy = lane.taken + 1, lane.sequential
      return lane.tasks[lane.taken]
    end
  end
end

---@param task kdts.CopyTask
function Queue:finish(task)
  self.lane_of[task].busy = false
end

return schedule
