-- The state folder: runs, and the plans that were declined.
local Run = require "kdts.runs.run"
local core = require "kdts.core"
local files = require "kdts.runs.files"

local runs = {}

---@param name string
---@return string path of that folder within the state folder
local function state_folder(name)
  local root = os.getenv("KDTSLUA_STATE_DIR") or ""
  return (root == "" and ".kdtslua" or root) .. "/" .. name
end

---@return string id that sorts by time, and differs between machines that share a target
local function new_id()
  return ("%s-%06x"):format(os.date("!%Y%m%d-%H%M%S"), math.random(0, 0xffffff))
end

---@param plan kdts.Plan
---@return string path
function runs.save_plan(plan)
  local folder = state_folder("plans")
  files.make_folder(folder)
  local path = ("%s/%s.json"):format(folder, new_id())
  files.write_json(path, plan)
  return path
end

---@param plan kdts.Plan
---@return kdts.Run acquired
function runs.create(plan)
  local id = new_id()
  local folder = state_folder("runs/" .. id)
  files.make_folder(folder)
  files.open(folder .. "/journal.jsonl", "wb"):close()
  local started = os.date("!%Y-%m-%d %H:%M:%S") --[[@as string]]
  files.replace(folder .. "/run.json", function(write)
    write(core.json.encode { format = Run.FORMAT, id = id, started = started, plan = plan })
  end)
  local run = setmetatable({ id = id, folder = folder, started = started, plan = plan }, Run)
  run:acquire()
  return run
end

return runs
