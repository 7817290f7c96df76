-- The order of jobs. A client makes the foreign keys before the rows and executes all its scripts
-- at once, so a job waits for those that fill the tables which its own refers to.
local data = require "kdts.base.data"

---@class kdts.OrderedJob
---@field table string
---@field queued_at integer in the count of events
---@field parents? table<string, true> while it waits
---@field is_alone? boolean it runs, and the other jobs of its table wait

---Tables are told apart by the name of their database too.
---@class kdts.JobOrder
---@field private jobs table<string, kdts.OrderedJob> queued or running, by name
---@field private fillers table<string, table<string, kdts.OrderedJob>> the same, by table
---@field private failures table<string, { name: string, at: integer }> the latest, by table
---@field private events integer
local Order = {}
Order.__index = Order

---@return kdts.JobOrder
function Order.new()
  return setmetatable({ jobs = {}, fillers = {}, failures = {}, events = 0 }, Order)
end

---@param script kdts.ServedScript
---@param name? string default: of its own table
---@return string
function Order.table_of(script, name)
  local database = type(script.target) == "table" and script.target.dbName
  return ("%s\0%s"):format(type(database) == "string" and database or "", name or script.table)
    :lower()
end

---@param name string
---@param filled string its table
function Order:add(name, filled)
  self.events = self.events + 1
  self.jobs[name] = { table = filled, queued_at = self.events }
  self.fillers[filled] = self.fillers[filled] or {}
  self.fillers[filled][name] = self.jobs[name]
end

---@private
---@param from string a table
---@param to string
---@param seen table<string, true>
---@return boolean
function Order:waits_for(from, to, seen)
  if from == to or seen[from] then return from == to end
  seen[from] = true
  for _, job in pairs(self.fillers[from] or {}) do
    for parent in pairs(job.parents or {}) do
      if self:waits_for(parent, to, seen) then return true end
    end
  end
  return false
end

---In a cycle, the last job to ask does not wait. The jobs of a table that refers to itself take
---turns.
---@param name string
---@param parents string[] the tables that its own refers to
---@return string? awaited a job that must end first
---@return string? failed a job that has ended badly since this one was queued
function Order:ask(name, parents)
  local job, open, awaited = self.jobs[name], {}, nil
  for _, parent in ipairs(parents) do
    local failure = parent ~= job.table and self.failures[parent]
    if failure and failure.at > job.queued_at then return nil, failure.name end
    if parent == job.table then
      for other, each in pairs(self.fillers[parent]) do
        if each.is_alone then open[parent], awaited = true, other end
      end
    elseif self.fillers[parent] and not self:waits_for(parent, job.table, {}) then
      open[parent], awaited = true, next(self.fillers[parent])
    end
  end
  job.parents, job.is_alone = awaited and open, not awaited and data.has(parents, job.table)
  return awaited
end

---@param name string
---@param has_failed boolean
---@return string[] names of the jobs that wait no longer
function Order:remove(name, has_failed)
  local filled, freed = (self.jobs[name] or {}).table, {}
  if not filled then return freed end
  self.events = self.events + 1
  if has_failed then self.failures[filled] = { name = name, at = self.events } end
  self.jobs[name], self.fillers[filled][name] = nil, nil
  self.fillers[filled] = next(self.fillers[filled]) and self.fillers[filled]
  for other, job in pairs(self.jobs) do
    local is_over = job.table == filled or not self.fillers[filled]
    if is_over and job.parents and job.parents[filled] then
      job.parents[filled] = nil
      if not next(job.parents) then job.parents, freed[other] = nil, true end
    end
  end
  return data.names(freed)
end

return Order
