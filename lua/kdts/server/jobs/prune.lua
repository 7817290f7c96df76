-- Removes what the server has kept for 30 days: the folders of jobs, and executed DDL. A job that
-- is queued, is running or has rejected rows stays.
local files = require "kdts.base.files"
local lfs = require "lfs"

local KEPT_S = 30 * 24 * 3600
-- The server answers nobody meanwhile.
local MOST_AT_ONCE = 200

---@param path string
---@param before integer
---@return boolean
local function is_older(path, before)
  return (lfs.attributes(path, "modification") or 0) < before
end

---The files decide, since a job that was cut short may not have counted its rejects.
---@param folder string of a job
---@return boolean
local function has_rejects(folder)
  for _, id in ipairs(files.list(folder .. "/runs")) do
    local rejects = ("%s/runs/%s/rejects"):format(folder, id)
    for _, name in ipairs(files.list(rejects)) do
      if name ~= "pieces" or files.list(rejects .. "/pieces")[1] then return true end
    end
  end
  return false
end

---@param store kdts.JobStore
---@param active table<string, any> by name
---@param now integer
return function(store, active, now)
  local before, removed = now - KEPT_S, 0
  for _, name in ipairs(store:names("jobs")) do
    if store.time_of(name) // 1000 >= before or removed == MOST_AT_ONCE then break end
    if not active[name] and is_older(store:path(name, "state.json"), before)
      and not has_rejects(store:path(name)) then
      os.remove(store:path(name, "script.json")) -- from here on, it is unknown
      files.remove_tree(store:path(name))
      removed = removed + 1
    end
  end
  for _, name in ipairs(files.list(store.folder .. "/sql")) do
    local path = store.folder .. "/sql/" .. name
    if is_older(path, before) then os.remove(path) end
  end
end
