-- SQLite has one writer at a time, so the shards of a rehearsal run one after another.
local core = require "kdts.core"
local errors = require "kdts.base.errors"
local output = require "kdts.base.output"

local POLL_S = 0.1

---Waits for the other shards. The lock has a file of its own, so that it is not in SQLite's way.
---@param database_path string
---@return file* lock that is held until it is closed or the process dies
return function(database_path)
  local file, fault = io.open(database_path .. "-shares", "a")
  if not file then
    errors.raise("failed", "cannot open the file by which shards take turns: " .. fault)
  end
  ---@cast file file*
  if core.system.is_locked(file) then
    output.stderr:line("Waiting for another shard, since SQLite has one writer at a time.")
  end
  while not core.system.lock_file(file) do
    core.system.sleep(POLL_S)
    errors.check_interrupt()
  end
  return file
end
