-- A catch-up: merges into the target the rows whose cursor has passed the saved position.
local bar = require "kdts.base.progress"
local choice = require "kdts.recipe.choice"
local choices = require "kdts.engine.preflight.choices"
local copy = require "kdts.engine.copy"
local cursor = require "kdts.engine.catch_up.cursor"
local data = require "kdts.base.data"
local limits = require "kdts.engine.copy.limits"
local positions = require "kdts.engine.catch_up.positions"
local preflight = require "kdts.engine.preflight"
local progress = require "kdts.engine.copy.progress"
local rows = require "kdts.engine.sync.rows"
local schedule = require "kdts.engine.copy.schedule"
local shape = require "kdts.rules.shape"
local text = require "kdts.base.text"

---@class kdts.MergeMethod: kdts.WriteMethod
local catch_up = {}

---@param table_plan kdts.TablePlan
---@param cursor_fault? string
---@return string? code, string? message, string? fix
local function obstacle(table_plan, cursor_fault)
  local leave_out = ("leave it out with tables = { [%q] = false }"):format(table_plan.source_name)
  if table_plan.action == "create" then
    return "table-missing", "the target has no such table to catch up",
      "load it first, with --table and without --catch-up"
  elseif not rows.has_key(table_plan) then
    return "no-key", "it has no primary key, so a changed row cannot be told from a new one",
      leave_out .. ", and bring it up to date with verify --repair"
  elseif table_plan.all_or_nothing then
    return "all-or-nothing", "a catch-up commits as it goes, so it cannot be all_or_nothing",
      "take that setting out, or " .. leave_out
  elseif cursor_fault then
    return "no-cursor", cursor_fault, 'name a time or integer column that grows with each change, '
      .. 'as in cursor = "updated_at"; or compare all its rows each time, with cursor = false'
  end
end

---Only the rows that a round would read are checked, and only for what a merge cannot set aside or
---report afterwards: a row that would overwrite another of the source's.
function catch_up.check_data(connections, plan, run)
  local parts, blocking = {}, {}
  for _, table_plan in ipairs(plan.engine == "timeseries" and plan.tables or {}) do
    preflight.refuse_expired(table_plan)
    local of, window = table_plan.cursor, { table_plan.selection }
    if of and table_plan.action == "append" then
      window = connections:retrying(function()
        local at = positions.find(run, plan, connections:target(), table_plan)
        return cursor.window(connections:source(), window[1], of, at, plan.source_timezone)
      end)
    end
    for _, selection in ipairs(table_plan.action == "append" and window or {}) do
      parts[#parts + 1] = data.overlay(table_plan, { selection = selection, estimated_rows = 0 })
    end
  end
  for _, finding in ipairs(preflight.recheck(connections, plan, parts)) do
    blocking[#blocking + 1] = finding.code == "duplicate-rows" and finding or nil
  end
  return blocking
end

---Turns the plan of an append into that of a catch-up.
function catch_up.review(connections, plan)
  local job = connections.job
  choices.refuse_if_relational(job, plan)
  for number, planned in ipairs(plan.tables) do
    local rules = choice.rules_for(job, planned.source_name)
    local table_plan = shape.keeping(planned, rules.duplicates)
    local of, fault = cursor.of(job, table_plan)
    local code, message, fix = obstacle(table_plan, fault)
    table_plan.cursor, plan.tables[number] = of or nil, table_plan
    table.insert(plan.findings, {
      code = code or "catch-up",
      blocks = code ~= nil,
      table = table_plan.name,
      fix = fix,
      message = message or ("new rows are added and changed ones overwritten, %s")
        :format(of and "as found by " .. of.column or "of all that it has"),
    })
  end
  plan.findings = data.join(plan.findings, catch_up.check_data(connections, plan))
end

---@param run kdts.Run
---@param connections kdts.Connections
---@param number integer
local function advance(run, connections, number)
  local table_plan, zone = run.plan.tables[number], run.plan.source_timezone
  local of, source = table_plan.cursor, connections:source()
  if not of then
    return rows.merge(run, connections, number, { table_plan.selection })
  end
  local function note(words, ...) run:note(table_plan.name .. ": " .. words:format(...)) end
  local terms, target = positions.terms(run.plan, table_plan, of), connections:target()
  ---@cast target kdts.SqlTarget
  local saved, was_saved = positions.find(run, run.plan, target, table_plan)
  -- Rows arrive in any order, so after a crash the target would no longer tell it.
  if not was_saved then positions.write(run, table_plan, { at = saved, holds_for = terms }) end
  local window = cursor.window(source, table_plan.selection, of, saved, zone)
  local reached, has_future = cursor.reach(source, window[1], of, zone)
  local at = reached or saved
  run:set("position", number, at and { at = at, holds_for = terms })
  rows.merge(run, connections, number, window)
  local read = run:get("merged", number).read
  if not saved and read[1] > 0 then
    note("no position was saved, so all its rows were compared with the target's")
  elseif saved and not was_saved then
    note("no position was saved, so it was read from %s UTC, a day before the target's series that "
      .. "is furthest behind; verify checks the rows before that",
      os.date("!%Y-%m-%d %H:%M", saved))
  end
  if (read[2] or 0) > 0 then
    note("%s is NULL in %s, which every catch-up reads", of.column, text.count(read[2], "row"))
  end
  if has_future then
    note("%s lies in the future in some rows, which every catch-up reads until then. If it is a "
      .. "local time, give --source-timezone.", of.column)
  end
end

---Parents go before their children, from one snapshot, so that foreign keys hold.
function catch_up.copy(run, connections)
  if run:get("copied") then return end
  local shown <close> = bar.start("Catching up")
  local read = 0
  limits.adopt(run, connections.job)
  connections:close()
  connections.in_snapshot = true
  for _, number in ipairs(data.join(table.unpack(schedule.waves(run.plan.tables)))) do
    if not run:get("merged", number) then
      connections:retrying(function() advance(run, connections, number) end)
    end
    read = read + progress.row_counts(run, number).read
    shown:update(read, run.plan.tables[number].name)
  end
  connections:close()
  copy.conclude(run)
end

-- Each batch was read back as it was written.
function catch_up.verify() end

return catch_up
