-- How far each table is known to be copied: one file for each source, target and table.
local core = require "kdts.core"
local cursor = require "kdts.catch_up.cursor"
local errors = require "kdts.errors"
local files = require "kdts.runs.files"
local lfs = require "lfs"
local url = require "kdts.url"

local positions = {}

local FORMAT = 1

---@class kdts.Position
---@field at integer seconds since 1970, or a number
---@field holds_for string the cursor and the filters that it was reached with

---Another user or TLS setting is still the same database.
---@param address string
---@return string
local function place(address)
  local endpoint = url.parse(address)
  local path = endpoint.path and (not endpoint.host and core.system.real_path(endpoint.path)
    or endpoint.path)
  return core.json.encode { endpoint.scheme, endpoint.host or "", endpoint.port or 0,
    endpoint.database or "", path or "" }
end

---@param run kdts.Run
---@param table_plan kdts.TablePlan
---@return string path, string folder
local function path_of(run, table_plan)
  local folder = run.folder:match "^(.*)/runs/[^/]+$" .. "/positions"
  local name = core.system.hash(core.json.encode { place(run.plan.source.url),
    place(run.plan.target.url), table_plan.source_name, table_plan.name })
  return ("%s/%s.json"):format(folder, name), folder
end

---@param plan kdts.Plan
---@param table_plan kdts.TablePlan
---@param of kdts.CursorPlan
---@return string
function positions.terms(plan, table_plan, of)
  local selection = table_plan.selection
  local range = selection.range and selection.range.column ~= of.column and selection.range or nil
  return core.system.hash(core.json.encode { cursor = of.column, kind = of.kind, range = range,
    where = selection.where, read = selection.read, zone = plan.source_timezone })
end

---@param run kdts.Run
---@param table_plan kdts.TablePlan
---@param terms string
---@return integer?
function positions.load(run, table_plan, terms)
  local path = path_of(run, table_plan)
  local saved = lfs.attributes(path) and files.read_json(path)
  if saved and saved.format ~= FORMAT then
    errors.raise("usage", ("%s has format %s, and this kdtslua reads format %d")
      :format(path, saved.format, FORMAT), "Delete it, and the whole table is compared once.")
  end
  return saved and saved.holds_for == terms and math.tointeger(saved.at) or nil
end

---@param number integer
---@return string key of the position that the table has once the run has finished
function positions.key(number)
  return "position/" .. number
end

---Notes where the source stands before a load reads its first row.
---@param run kdts.Run
---@param connections kdts.Connections
function positions.mark(run, connections)
  local plan, job = run.plan, connections.job
  for number, table_plan in ipairs(plan.tables) do
    local is_first = table_plan.action ~= "append" or job.if_exists ~= "append"
    if is_first then os.remove((path_of(run, table_plan))) end
    local of = is_first and cursor.of(job, table_plan)
    if of then
      run:once(positions.key(number), function()
        local at = connections:retrying(function()
          local source = connections:source()
          return source.greatest
            and cursor.reach(source, table_plan.selection, of, plan.source_timezone)
        end)
        return at and { at = at, holds_for = positions.terms(plan, table_plan, of) } or false
      end)
    end
  end
end

---@param run kdts.Run that has finished
---@param is_settled fun(number: integer): boolean
function positions.save(run, is_settled)
  for number, table_plan in ipairs(run.plan.tables) do
    local position = run.facts[positions.key(number)]
    if position and is_settled(number) then
      local path, folder = path_of(run, table_plan)
      files.make_folder(folder)
      files.write_json(path, { format = FORMAT, source = run.plan.source.url,
        target = run.plan.target.url, table = table_plan.source_name, at = position.at,
        holds_for = position.holds_for })
    end
  end
end

return positions
