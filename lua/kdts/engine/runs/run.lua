-- One run's state: its plan, and a journal of facts that outlive a crash.
local core = require "kdts.core"
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local files = require "kdts.base.files"
local secrets = require "kdts.base.secrets"

---@class kdts.Run
---@field id string
---@field folder string
---@field started string in UTC
---@field plan kdts.Plan
---@field origin kdts.RunOrigin
---@field facts table<string, any> the latest value of each key in the journal
---@field journal? file* open while this process works on the run
local Run = {}
Run.__index = Run

Run.FORMAT = 1

local FINISHED = { done = true, differs = true, unverified = true }

---A line that a crash or a full disk cut short was never acted on, so it is skipped.
---@param self kdts.Run
local function read_journal(self)
  local journal <close> = files.open(self.folder .. "/journal.jsonl", "rb")
  self.facts = {}
  for line in journal:lines() do
    local entry = core.json.decode(line)
    if entry then
      self.facts[entry.key] = entry.value
    end
  end
end

---@param folder string
---@param stored table what run.json holds
---@return kdts.Run
function Run.new(folder, stored)
  local self = { id = stored.id, folder = folder, started = stored.started, plan = stored.plan }
  self.origin = stored.origin or {}
  read_journal(self)
  return setmetatable(self, Run)
end

---@param folder string
---@return kdts.Run
function Run.load(folder)
  local stored = files.read_json(folder .. "/run.json")
  files.check_format(folder, stored.format, Run.FORMAT)
  return Run.new(folder, stored)
end

---Makes this the one process that works on the run.
function Run:acquire()
  local journal = files.open(self.folder .. "/journal.jsonl", "ab")
  if not core.system.lock_file(journal) then
    journal:close()
    errors.raise("usage", ("another process is working on run %s"):format(self.id),
      ("kdtslua status %s shows how far it is."):format(self.id))
  end
  -- Unbuffered, or a forked worker would write again what a full disk had refused.
  journal:setvbuf("no")
  self.journal = journal
  read_journal(self)
  self:record("process", core.process.id())
end

---@return boolean whether some process is working on the run
function Run:is_active()
  local journal <close> = files.open(self.folder .. "/journal.jsonl", "rb")
  return core.system.is_locked(journal)
end

---@return string status of its result, or "running"; "interrupted" too if its process died
function Run:status()
  if self:is_active() then
    return "running"
  end
  -- Its process may have ended since the journal was read.
  read_journal(self)
  return self.facts.status or "interrupted"
end

---@return string name of its work on the target, the same for every run of one share
function Run:lineage()
  return self.facts.lineage or self.id
end

---@return boolean whether it went through all its steps
function Run:is_finished()
  return FINISHED[self.facts.status] == true
end

---Returns once the fact is on disk.
---@param key string
---@param value any nil forgets the key
function Run:record(key, value)
  local journal = assert(self.journal, "the run was not acquired")
  -- The line break comes first, to end a line that was cut short.
  local line = "\n" .. core.json.encode { key = key, value = value }
  files.check(self.folder, journal:write(line))
  files.check(self.folder, core.system.sync_file(journal))
  self.facts[key] = value
end

---The recorded fact, which `work` finds out the first time.
---@generic T
---@param key string
---@param work fun(): T
---@return T
function Run:once(key, work)
  if self.facts[key] == nil then
    self:record(key, work())
  end
  return self.facts[key]
end

---Keeps something to tell the user at the end, once however often it happens.
---@param text string
function Run:note(text)
  text = secrets.scrub(text)
  local notes = self.facts.notes or {}
  if not data.has(notes, text) then
    self:record("notes", data.join(notes, text))
  end
end

function Run:close()
  if self.journal then
    self.journal:close()
    self.journal = nil
  end
end
Run.__close = Run.close

return Run
