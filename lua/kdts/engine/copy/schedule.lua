-- The order in which chunks are copied.
local data = require "kdts.base.data"

local schedule = {}

---A cycle is cut at a foreign key that can be NULL, which is the kind that can be set afterwards.
---@param tables kdts.TablePlan[]
---@return table<integer, true>[] parents for each table, the numbers of those that go before it
local function precedence(tables)
  local numbers, parents = {}, {}
  for number, table_plan in ipairs(tables) do
    numbers[table_plan.name], parents[number] = number, {}
  end
  local function needs(from, to, seen)
    if from == to then return true end
    seen[from] = true
    for parent in pairs(parents[from]) do
      if not seen[parent] and needs(parent, to, seen) then return true end
    end
    return false
  end
  for _, field in ipairs { "required_parents", "parents" } do
    for number, table_plan in ipairs(tables) do
      for _, name in ipairs(table_plan[field] or {}) do
        local parent = numbers[name]
        if parent and not needs(parent, number, {}) then parents[number][parent] = true end
      end
    end
  end
  return parents
end

---A table that exists may have foreign keys that are in force, so its parents go first.
---@param tables kdts.TablePlan[]
---@return integer[][] waves of table numbers; each starts when the one before has ended
function schedule.waves(tables)
  local parents, depths, waves = precedence(tables), {}, {}
  local function depth_of(number)
    if not depths[number] then
      depths[number] = 1
      for parent in pairs(parents[number]) do
        depths[number] = math.max(depths[number], depth_of(parent) + 1)
      end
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

---@param tables kdts.TablePlan[]
---@return integer[] numbers parents first
function schedule.order(tables)
  return data.join(table.unpack(schedule.waves(tables)))
end

---@param tables kdts.TablePlan[]
---@param name string
---@return table<string, true> names of the tables that may lack rows while this one is written
function schedule.not_before(tables, name)
  local waves, later = schedule.waves(tables), {}
  for wave = #waves, 1, -1 do
    for _, number in ipairs(waves[wave]) do later[tables[number].name] = true end
    if later[name] then break end
  end
  return later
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
