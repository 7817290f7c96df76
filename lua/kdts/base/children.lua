-- Forked processes, of which only so many run at once while the others wait their turn. Each starts
-- with a copy of the parent's memory.
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local process = require("kdts.core").process

---@class kdts.Child
---@field work fun(parent: kdts.Channel) runs in the child; the other functions, in the parent
---@field on_start? fun() just before the fork, which it stops by raising
---@field on_no_start fun(reason: string)
---@field on_message fun(message: string)
---@field on_exit fun(how: string) unless it was stopped
---@field channel? kdts.Channel once it runs

---@class kdts.Children
---@field private most integer
---@field running kdts.Child[]
---@field waiting kdts.Child[]
local Children = {}
Children.__index = Children

---Of this process: 0 in the first, and consecutive in the children that one process starts.
Children.number = 0
local last_number = 0

---@param most integer
---@return kdts.Children
function Children.new(most)
  return setmetatable({ most = most, running = {}, waiting = {} }, Children)
end

---@param child kdts.Child
function Children:add(child)
  table.insert(self.waiting, child)
end

---@return kdts.Child[] children running or waiting
function Children:all()
  return data.join(self.running, self.waiting)
end

---Starts those that there is room for.
function Children:start()
  while self.waiting[1] and #self.running < self.most do
    local child = table.remove(self.waiting, 1)
    local ok, err = errors.try(function()
      if child.on_start then child.on_start() end
      last_number = last_number + 1
      local channel, reason = process.spawn(function(parent)
        Children.number = last_number
        child.work(parent)
      end)
      child.channel = channel or errors.raise("failed", tostring(reason))
    end)
    if ok then table.insert(self.running, child) else child.on_no_start(err.message) end
  end
end

---Ends a child wherever it is, or takes it out of the queue.
---@param child kdts.Child
---@return string? how its process ended
function Children:stop(child)
  local list = child.channel and self.running or self.waiting
  for index = #list, 1, -1 do
    if list[index] == child then table.remove(list, index) end
  end
  return child.channel and child.channel:close()
end

---Takes one message from each child that has sent some.
---@param seconds number to wait for the first
---@return boolean heard
function Children:listen(seconds)
  local running = data.join(self.running)
  local ready = process.wait(data.pluck(running, "channel"), seconds)
  for _, index in ipairs(ready) do
    local child = running[index]
    local message = child.channel:receive()
    if message then child.on_message(message) else child.on_exit(assert(self:stop(child))) end
  end
  return ready[1] ~= nil
end

return Children
