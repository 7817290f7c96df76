-- SQLite has one writer at a time, so the shards and time-series runs of a rehearsal take turns.
local core = require "kdts.core"
local errors = require "kdts.base.errors"
local output = require "kdts.base.output"

local POLL_S = 0.1

-- By path. A process must not wait for itself.
local held = setmetatable({}, { __mode = "v" })

---Waits for the other runs. The lock has a file of its own, so that it is not in SQLite's way.
---@param database_path string
---@return file*? lock held until it is closed or the process dies; nil if this process has it
return function(database_path)
  if io.type(held[database_path]) == "file" then return nil end
  local file, fault = io.open(database_path .. "-shares", "a")
  if not file then
    errors.raise("failed", "cannot open the file by which runs take turns: " .. fault)
  end
  ---@cast file file*
  if core.system.is_locked(file) then
    output.stderr:line("Waiting for another run, since SQLite has one writer at a time.")
  end
  while not core.system.lock_file(file) do
    core.system.sleep(POLL_S)
    errors.check_interrupt()
  end
  held[database_path] = file
  return file
end
