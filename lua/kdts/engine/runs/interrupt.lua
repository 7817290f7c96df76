-- Stops the process that works on a run, as Ctrl-C at its terminal would.
local lfs = require "lfs"
local system = require("kdts.core").system

local PATIENCE_S, POLL_S = 60, 0.02

---A state folder may be shared between machines, where the number names some other process.
---@param pid integer
---@param path string
---@return boolean
local function has_open(pid, path)
  local wanted, folder = assert(lfs.attributes(path)), ("/proc/%d/fd/"):format(pid)
  local listed, next_name, listing = pcall(lfs.dir, folder)
  if not listed then
    return false
  end
  local found = false
  for name in next_name, listing do
    local file = lfs.attributes(folder .. name)
    found = found or file ~= nil and file.dev == wanted.dev and file.ino == wanted.ino
  end
  return found
end

---@param run kdts.Run
---@return boolean stopped whether no process works on the run any more
return function(run)
  local pid = math.tointeger(run:get("process"))
  if pid and run:is_active() and has_open(pid, run.folder .. "/journal.jsonl") then
    os.execute(("kill -TERM %d 2>/dev/null"):format(pid))
    local deadline = system.now() + PATIENCE_S
    while run:is_active() and system.now() < deadline do
      system.sleep(POLL_S)
    end
  end
  return not run:is_active()
end
