-- What `kdtslua verify` found, kept for the reports of the runs between the same two databases.
local core = require "kdts.core"
local files = require "kdts.base.files"
local place = require "kdts.engine.runs.place"
local runs = require "kdts.engine.runs"
local secrets = require "kdts.base.secrets"
local text = require "kdts.base.text"

local verifications = {}

local FORMAT = 1

---@class kdts.VerifiedTable
---@field name string
---@field source_name string
---@field where? string
---@field read? integer
---@field found? integer
---@field verified boolean
---@field at? string when; a report adds it
---@field note string

---@class kdts.Verification
---@field at string in UTC
---@field after_run string the latest run at the time
---@field from? string
---@field to? string
---@field tables kdts.VerifiedTable[]

---@param plan kdts.Plan
---@param start? string the folder that it was made in
---@return string
local function folder_of(plan, start)
  local pair = core.system.hash(place(plan.source.url, start) .. place(plan.target.url, start))
  return ("%s/verifications/%s"):format(runs.root(), pair)
end

---@param folder string
---@return string[] oldest first
local function names_in(folder)
  local names = {}
  for _, name in ipairs(files.list(folder)) do names[#names + 1] = name:match "^(.+)%.json$" end
  return names
end

---Where there is no run, there is no report to keep it for.
---@param result kdts.Result of a comparison that finished
function verifications.record(result)
  local plan, ids, tables = assert(result.plan), runs.ids(), {}
  if not ids[1] then return end
  for number, each in ipairs(result.tables) do
    local where = plan.tables[number].selection.where
    tables[number] = {
      name = each.name,
      source_name = plan.tables[number].source_name,
      where = where and secrets.scrub(where),
      read = each.read,
      found = each.written,
      verified = each.verified == true,
      note = text.valid(secrets.scrub(table.concat(each.notes or {}, "\n"))),
    }
  end
  local folder = folder_of(plan)
  local names = names_in(folder)
  files.make_folder(folder)
  files.write_json(("%s/%s.json"):format(folder, runs.new_id(names[#names])), {
    format = FORMAT,
    at = os.date("!%Y-%m-%d %H:%M:%S"),
    after_run = ids[#ids],
    from = plan.from,
    to = plan.to,
    tables = tables,
  })
end

---@param run kdts.Run
---@return kdts.Verification[] oldest first
function verifications.since(run)
  local folder, found = folder_of(run.plan, run.settings.folder), {}
  for _, name in ipairs(names_in(folder)) do
    local each = files.find_json(("%s/%s.json"):format(folder, name), FORMAT)
    found[#found + 1] = each and each.after_run >= run.id and each or nil
  end
  return found
end

return verifications
