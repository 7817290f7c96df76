-- Stands between kdtslua and a spec's database, and breaks one connection at a chosen moment. It
-- runs in the spec's own process, whenever that waits for a command.
--
-- A fault has `sent` (a pattern in what a client sends), `nth` (default 1) and `action`:
--   cut          drops the message and the connection
--   half_cut     drops the message and the client, and leaves the server's side open
--   swallow      drops the message and all that follows it, and closes nothing
--   lose_answer  delivers the message, and drops the connection in place of the answer
--   late         drops the client at once, and delivers the message a second later
--   refuse       delivers the message, and answers as to bad data, or with `code` and `message`
--   answer       drops the message, and gives that answer itself
--   hold         keeps the message until the spec calls the fault's `go_on`, with an action or none
--   stall        delivers the message, and passes on only `bytes` of the answer (default none)
--
-- Or it has `answer_bytes` and `when`: a connection is cut once it has carried that many bytes of
-- answers while `when()` was true.
local command = require "spec.support.command"
local daemon = require "spec.support.servers.daemon"
local uv = require "luv"

local LATE_MS = 1000

-- A write to a killed client must not end the spec's process.
local ignored = uv.new_signal()
ignored:start("sigpipe", function() end)
ignored:unref()

local function close(socket)
  if not socket:is_closing() then
    socket:close()
  end
end

local function finish(socket)
  if not socket:is_closing() and not socket:shutdown(function() close(socket) end) then
    close(socket)
  end
end

local function pass(socket, bytes)
  if bytes ~= "" and not socket:is_closing() then
    socket:write(bytes)
  end
end

local actions = {}

function actions.cut(link)
  close(link.client)
  close(link.server)
end

function actions.half_cut(link)
  close(link.client)
  link.server:unref()
end

function actions.swallow(link)
  link.client:read_stop()
  link.server:unref()
end

function actions.lose_answer(link, message)
  link.on_answer = function() actions.cut(link) end
  pass(link.server, message)
end

function actions.late(link, message)
  close(link.client)
  local timer = uv.new_timer()
  timer:start(LATE_MS, 0, function()
    timer:close()
    actions.lose_answer(link, message)
  end)
end

local function refusal(fault)
  local fields = ("SERROR\0C%s\0M%s\0\0"):format(fault.code or "22000", fault.message or "refused")
  return "E" .. string.pack(">I4", #fields + 4) .. fields
end

function actions.answer(link, _, fault)
  pass(link.client, refusal(fault) .. "Z\0\0\0\5I")
end

function actions.refuse(link, message, fault)
  local as_usual = link.on_answer
  function link.on_answer(answer)
    local ready = answer:match "Z%z%z%z\5.$"
    if ready then
      link.on_answer = as_usual
      as_usual(refusal(fault) .. ready)
    end
  end
  pass(link.server, message)
end

function actions.hold(link, message, fault)
  function fault.go_on(action)
    if action then return actions[action](link, message, fault) end
    pass(link.server, message)
  end
end

function actions.stall(link, message, fault)
  local left = fault.bytes or 0
  function link.on_answer(answer)
    pass(link.client, answer:sub(1, left))
    left, fault.answered = math.max(left - #answer, 0), true
  end
  pass(link.server, message)
end

local Proxy = {}
Proxy.__index = Proxy

function Proxy:on_message(link, message)
  local fault = self.fault
  table.insert(self.log, message)
  if fault.sent and message:find(fault.sent) then
    self.seen = self.seen + 1
    if self.seen == (fault.nth or 1) then
      self.fired = true
      return actions[fault.action](link, message, fault)
    end
  end
  pass(link.server, message)
end

function Proxy:on_answer(link, answer)
  local fault = self.fault
  if fault.answer_bytes and not self.fired and fault.when() then
    local left = link.bytes_left or fault.answer_bytes
    link.bytes_left = left - #answer
    if link.bytes_left < 0 then
      self.fired = true
      pass(link.client, answer:sub(1, left))
      close(link.server)
      return finish(link.client)
    end
  end
  link.on_answer(answer)
end

function Proxy:accept(database)
  local link = { client = uv.new_tcp(), server = uv.new_tcp() }
  self.listener:accept(link.client)
  table.insert(self.links, link)
  link.client:nodelay(true)
  function link.on_answer(answer) pass(link.client, answer) end
  link.server:connect(database.host, database.port, function(refused)
    if refused then
      return actions.cut(link)
    end
    link.server:nodelay(true)
    link.client:read_start(function(_, message)
      if message then
        return self:on_message(link, message)
      end
      close(link.client)
      finish(link.server)
    end)
    link.server:read_start(function(_, answer)
      if answer then
        return self:on_answer(link, answer)
      end
      close(link.server)
      finish(link.client)
    end)
  end)
end

---Drops every client and takes no more, as a node does that is killed. What it has passed on to the
---server is still done there.
function Proxy:die()
  close(self.listener)
  for _, link in ipairs(self.links) do
    if not link.client:is_closing() then
      close(link.client)
      finish(link.server)
    end
  end
end

---Returns once the server has begun an answer that is stalled.
function Proxy:await_stall()
  assert(command.wait_until(function() return self.fault.answered end, 60), "nothing stalled")
end

---How many messages from clients match.
function Proxy:count(pattern)
  local count = 0
  for _, message in ipairs(self.log) do
    count = count + (message:find(pattern) and 1 or 0)
  end
  return count
end

---A proxy, whose `url` stands for the database's.
return function(database, fault)
  local self = { fault = fault or {}, seen = 0, log = {}, links = {}, listener = uv.new_tcp() }
  assert(self.listener:bind(daemon.HOST, 0))
  assert(self.listener:listen(64, function() self:accept(database) end))
  self.listener:unref()
  local port = self.listener:getsockname().port
  self.url = database.url:gsub(":%d+%f[/?\0]", ":" .. port, 1)
  if not self.url:find "[?&]tls=" then
    self.url = self.url .. (self.url:find "?" and "&" or "?") .. "tls=off"
  end
  return setmetatable(self, Proxy)
end
