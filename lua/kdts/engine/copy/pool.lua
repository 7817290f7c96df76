-- Forked workers that take tasks. They start with a copy of the parent's memory, hooks included;
-- tasks, events and results cross as JSON.
local Throttle = require "kdts.engine.copy.throttle"
local core = require "kdts.core"
local errors = require "kdts.base.errors"

local json, process = core.json, core.process

local POLL_S = 0.25
local MOST_DEFAULT_JOBS = 4

---Sends an event to the parent, and returns once the parent has handled it.
---@alias kdts.Emit fun(event: table)

---@class kdts.PoolWork
---@field next_task fun(worker: integer): table? nil if there is none for now
---@field on_event? fun(task: table, event: table)
---@field on_result? fun(task: table, result: any)

---@class kdts.Pool
---@field workers kdts.Channel[]
local Pool = {}
Pool.__index = Pool

---@param parent kdts.Channel
---@param handle fun(task: table, emit: kdts.Emit): any
local function serve(parent, handle)
  local function emit(event)
    parent:send(json.encode { event = event })
    parent:receive()
  end
  math.randomseed(process.id(), os.time())
  for task in parent.receive, parent do
    local ok, outcome = errors.try(handle, json.decode(task), emit)
    parent:send(json.encode(ok and { result = outcome } or { error = outcome }))
  end
end

---At least two, so that one can read while the other waits for its write; one under a throttle.
---@param job kdts.Job
---@param task_count integer
---@return integer
function Pool.size_for(job, task_count)
  local jobs = job.jobs or math.min(math.max(core.system.core_count(), 2), MOST_DEFAULT_JOBS)
  return math.max(1, math.min(Throttle.is_wanted(job) and not job.jobs and 1 or jobs, task_count))
end

---@param size integer
---@param handle fun(task: table, emit: kdts.Emit): any runs in a worker
---@return kdts.Pool
function Pool.start(size, handle)
  local self = setmetatable({ workers = {} }, Pool)
  for index = 1, size do
    local worker, reason = process.spawn(function(parent) serve(parent, handle) end)
    if not worker then
      self:close()
      errors.raise("failed", "cannot start a worker: " .. reason, "Try a smaller --jobs.")
    end
    self.workers[index] = worker
  end
  return self
end

---@param worker kdts.Channel
---@param task? table
---@param work kdts.PoolWork
---@return boolean finished
local function handle_message(worker, task, work)
  local text = worker:receive()
  if not text or not task then
    error(errors.new { kind = "failed", message = "a worker process died: " .. worker:close() }, 0)
  end
  local message = json.decode(text)
  if message.error then
    error(errors.new(message.error), 0)
  elseif message.event then
    assert(work.on_event)(task, message.event)
    worker:send("")
  elseif work.on_result then
    work.on_result(task, message.result)
  end
  return not message.event
end

---Returns when every worker is idle and there is no task. Raises the first error of any worker.
---@param work kdts.PoolWork
function Pool:run(work)
  local tasks = {}
  while true do
    for index, worker in ipairs(self.workers) do
      if not tasks[index] then
        tasks[index] = work.next_task(index)
        if tasks[index] then worker:send(json.encode(tasks[index])) end
      end
    end
    if not next(tasks) then
      return
    end
    for _, index in ipairs(process.wait(self.workers, POLL_S)) do
      if handle_message(self.workers[index], tasks[index], work) then
        tasks[index] = nil
      end
    end
    errors.check_interrupt()
  end
end

---@param tasks table[]
---@param on_result? fun(task: table, result: any)
---@param on_event? fun(task: table, event: table)
function Pool:run_all(tasks, on_result, on_event)
  local taken = 0
  local function next_task()
    taken = taken + 1
    return tasks[taken]
  end
  self:run { next_task = next_task, on_result = on_result, on_event = on_event }
end

---Gives every worker the same task.
---@param task table
---@return any[] results
function Pool:broadcast(task)
  local asked, results = {}, {}
  local function next_task(worker)
    local first_time = not asked[worker]
    asked[worker] = true
    return first_time and task or nil
  end
  local function on_result(_, result) results[#results + 1] = result end
  self:run { next_task = next_task, on_result = on_result }
  return results
end

---Ends the workers wherever they are, which a run survives as it does a crash.
---@param keep? integer how many stay; default none
function Pool:close(keep)
  while #self.workers > (keep or 0) do
    table.remove(self.workers):close()
  end
end

function Pool:__close()
  self:close()
end

return Pool
