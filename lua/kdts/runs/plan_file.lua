-- The file that -o names.
local errors = require "kdts.errors"
local json = require("kdts.core").json
local lfs = require "lfs"

local plan_file = {}

---@param reason string
local function refuse(reason)
  errors.raise("usage", "-o: cannot save the plan: " .. reason, "Name another file.")
end

---@param path string
---@return boolean
local function holds_other_data(path)
  local found = lfs.attributes(path)
  if not found or found.mode ~= "file" or found.size == 0 then return false end
  local file <close> = io.open(path, "rb")
  local old = file and file:read(1) == "{" and json.decode("{" .. file:read("a"))
  return not (old and old.format and old.database_ddl)
end

---Replaces only a plan. Written in place, since the path may be a link, a pipe or a device.
---@param path string
---@param plan kdts.Plan
function plan_file.save(path, plan)
  if holds_other_data(path) then refuse(path .. " exists, and is not a plan") end
  local file <close>, fault = io.open(path, "wb")
  if file then
    fault = select(2, file:write(json.encode(plan, true), "\n")) or select(2, file:flush())
  end
  if fault then refuse(fault) end
end

return plan_file
