-- Stored runs, for people and for programs.
local document = require "kdts.workflow.terminal.document"
local grid = require "kdts.base.grid"
local json = require("kdts.core").json
local output = require "kdts.base.output"
local text = require "kdts.base.text"

local run_view = {}

local SUMMARY_KEYS = { "run", "started", "via", "status", "source", "target" }

---@param titles string[]
---@return kdts.GridColumn[]
local function columns_of(titles)
  local columns = {}
  for index, title in ipairs(titles) do
    columns[index] = { title = title, numeric = title == "Written" or title == "Progress" }
  end
  return columns
end

---@param into table
---@param summary kdts.RunStatus
---@return table into
local function add_summary(into, summary)
  for _, key in ipairs(SUMMARY_KEYS) do
    into[key] = text.valid(summary[key])
  end
  into.resumable = summary.resumable
  return into
end

---@param options { json: boolean? }
---@param summaries kdts.RunStatus[]
function run_view.list(options, summaries)
  local rows, entries = {}, json.array()
  for index, summary in ipairs(summaries) do
    rows[index] = { summary.run, summary.via, summary.status, summary.source, summary.target }
    entries[index] = add_summary({}, summary)
  end
  if options.json then
    output.stdout:json { runs = entries }
  elseif #rows == 0 then
    output.stdout:line("There are no runs. They are kept in KDTSLUA_STATE_DIR, or ./.kdtslua.")
  else
    local columns = columns_of { "Run", "Via", "Status", "Source", "Target" }
    -- An id is of use only whole.
    columns[1].whole = true
    grid.show(output.stdout, columns, rows)
  end
end

---@param status kdts.RunStatus
---@return string[] titles, string[][] rows one for each script
local function script_rows(status)
  local rows, servers = {}, {}
  for _, each in ipairs(status.tables) do
    for _, script in ipairs(each.scripts) do
      rows[#rows + 1] = {
        each.name .. (script.range and (" (%s)"):format(script.range) or ""), script.state,
        script.progress and ("%.0f%%"):format(script.progress) or "", script.script or "",
        script.server,
      }
      if script.server then servers[script.server] = true end
    end
  end
  local has_several = next(servers, (next(servers))) ~= nil
  return { "Table", "State", "Progress", "Script", has_several and "Server" or nil }, rows
end

---@param status kdts.RunStatus
---@return string[] titles, string[][] rows
local function table_rows(status)
  local rows = {}
  for index, each in ipairs(status.tables) do
    rows[index] = { each.name, each.state, text.number(each.written) }
  end
  return { "Table", "State", "Written" }, rows
end

---@param stream kdts.Stream
---@param status kdts.RunStatus
function run_view.show(stream, status)
  stream:line(("Run %s: %s"):format(status.run, status.status), "strong")
  stream:paragraph("", ("%s to %s, via %s, started %s UTC")
    :format(status.source, status.target, status.via, status.started))
  local titles, rows = (status.via == "kdts" and script_rows or table_rows)(status)
  grid.show(stream, columns_of(titles), rows, "  ")
  for _, each in ipairs(status.tables) do
    for _, note in ipairs(each.notes or {}) do
      stream:paragraph("- ", each.name .. ": " .. note)
    end
  end
  for _, note in ipairs(status.notes or {}) do
    stream:paragraph("- ", note)
  end
  if status.resumable then
    stream:line("To go on: kdtslua resume " .. status.run)
  end
end

---@param options { json: boolean? }
---@param status kdts.RunStatus
function run_view.report(options, status)
  if not options.json then
    return run_view.show(output.stdout, status)
  end
  local described = add_summary(document.of(status --[[@as kdts.Result]]), status)
  for index, each in ipairs(status.tables) do
    local entry = described.tables[index]
    entry.state, entry.progress = each.state, each.progress or json.null
    entry.script = each.script and text.valid(each.script) or json.null
    entry.scripts = each.scripts and json.array()
    for position, script in ipairs(each.scripts or {}) do
      local copy = { state = script.state, progress = script.progress or json.null }
      for _, key in ipairs { "range", "script", "server" } do
        copy[key] = script[key] and text.valid(script[key]) or json.null
      end
      entry.scripts[position] = copy
    end
  end
  output.stdout:json(described)
end

return run_view
