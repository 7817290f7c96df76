-- A rehearsal target stores an ordinary tag like any column. So the server remembers which columns
-- of the tables that it made there are tags, and a job holds them to KaiwuDB's rule.
local files = require "kdts.base.files"
local system = require("kdts.core").system
local url = require "kdts.base.url"

local rehearsed_tags = {}

---@param context table the server's
---@param name string of a table
---@return string
local function path_of(context, name)
  return ("%s/tags/%s.json")
    :format(context.folder, system.hash(url.format(context.rehearse) .. "\0" .. name))
end

---@param context table
---@param name string
---@return string[] tags
function rehearsed_tags.of(context, name)
  return (files.find_json(path_of(context, name)) or {}).tags or {}
end

---@param context table
---@param name string
---@param tags string[]
function rehearsed_tags.save(context, name, tags)
  if not tags[1] then
    os.remove(path_of(context, name))
    return
  end
  files.make_folder(context.folder .. "/tags")
  files.write_json(path_of(context, name), { tags = tags })
end

return rehearsed_tags
