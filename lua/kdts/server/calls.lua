-- Runs each call that may block in a child of its own. Those past the limit wait their turn; the
-- server's limit on connections bounds how many.
local core = require "kdts.core"
local envelope = require "kdts.server.envelope"

---@class kdts.Call
---@field work fun(): kdts.ServedReply runs in the child
---@field done fun(reply: kdts.ServedReply)
---@field code integer for running out of time
---@field deadline? number
---@field child? kdts.Channel

---@class kdts.Calls
---@field private seconds number
---@field private waiting kdts.Call[]
---@field private running kdts.Call[]
local Calls = {}
Calls.__index = Calls

local MAX_RUNNING = 8
local BUSY, INTERNAL = 5001, 9999

---@param seconds number for a call, its wait included
---@return kdts.Calls
function Calls.new(seconds)
  return setmetatable({ seconds = seconds, waiting = {}, running = {} }, Calls)
end

---@param call kdts.Call
function Calls:add(call)
  call.deadline = core.system.now() + self.seconds
  table.insert(self.waiting, call)
end

---@return boolean
function Calls:is_idle()
  return #self.running + #self.waiting == 0
end

---@private
---@param call kdts.Call
function Calls:start(call)
  if core.system.now() > call.deadline then
    return call.done(envelope.failure(BUSY, "the server is busy with other calls"))
  end
  local child, reason = core.process.spawn(function(parent)
    local reply = call.work()
    parent:send(string.pack("j", reply.code) .. reply.body)
  end)
  if not child then
    return call.done(envelope.failure(BUSY, "cannot start a process: " .. reason))
  end
  call.child = child
  table.insert(self.running, call)
end

---@private
---@param call kdts.Call
---@return kdts.ServedReply? reply once the call is over
function Calls:collect(call)
  local child = assert(call.child)
  if core.process.wait({ child }, 0)[1] then
    local message = child:receive()
    local ending = child:close()
    if not message then
      return envelope.failure(INTERNAL, ("the call's process ended early (%s)"):format(ending))
    end
    local code, position = string.unpack("j", message)
    return envelope.reply(code, message:sub(position))
  elseif core.system.now() > call.deadline then
    child:close()
    local message = "the call was stopped after %d s; the server's --call-timeout sets that"
    return envelope.failure(call.code, message:format(self.seconds))
  end
end

---Answers the calls that are over, and starts others.
function Calls:tick()
  for index = #self.running, 1, -1 do
    local reply = self:collect(self.running[index])
    if reply then
      table.remove(self.running, index).done(reply)
    end
  end
  while self.waiting[1] and #self.running < MAX_RUNNING do
    self:start(table.remove(self.waiting, 1))
  end
end

---A call that has started may have done part of its work, so it is not offered for a retry.
function Calls:close()
  for _, call in ipairs(self.running) do
    call.child:close()
    call.done(envelope.failure(INTERNAL, "the server was stopped during the call"))
  end
  for _, call in ipairs(self.waiting) do
    call.done(envelope.failure(BUSY, "the server is stopping"))
  end
  self.running, self.waiting = {}, {}
end

return Calls
