-- `verify --repair`: mends the tables that a comparison found to differ.
local compare = require "kdts.engine.verify.compare"
local confirm = require "kdts.engine.runs.confirm"
local copy = require "kdts.engine.copy"
local core = require "kdts.core"
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local extra_rows = require "kdts.engine.sync.extra_rows"
local output = require "kdts.base.output"
local prompt = require "kdts.base.prompt"
local rows = require "kdts.engine.sync.rows"
local run_settings = require "kdts.engine.runs.settings"
local runs = require "kdts.engine.runs"
local schedule = require "kdts.engine.copy.schedule"
local table_result = require "kdts.engine.table_result"
local text = require "kdts.base.text"

local mend = {}

---@alias kdts.Damage { number: integer, missing: integer, changed: integer, extra: integer }

---@param plan kdts.Plan
---@param compared table<integer, kdts.Comparison>
---@return kdts.Damage[] parents first
local function assess(plan, compared)
  local damages = {}
  for _, number in ipairs(data.join(table.unpack(schedule.waves(plan.tables)))) do
    local damage = { number = number, missing = 0, changed = 0, extra = 0 }
    for _, difference in ipairs((compared[number] or {}).differences or {}) do
      damage[difference.kind] = difference.count
    end
    damages[#damages + 1] = damage.missing + damage.changed + damage.extra > 0 and damage or nil
  end
  return damages
end

---`verify` names rows by the source's key even where the target has none, and then no row can be
---overwritten. Such a table is compared again as keyless, so that the gate counts what is deleted.
---@param connections kdts.Connections
---@param plan kdts.Plan
---@param compared table<integer, kdts.Comparison>
---@param scopes table<integer, kdts.CompareScope>
---@return table<integer, kdts.Comparison>
local function by_target_keys(connections, plan, compared, scopes)
  local numbers = {}
  for number, comparison in pairs(compared) do
    local table_plan = plan.tables[number]
    local name = table_plan.name
    if not comparison.verified and plan.engine == "relational" and table_plan.primary_key
      and not (rows.has_key(table_plan) and connections:target():existing({ name })[name].key) then
      numbers[#numbers + 1], table_plan.primary_key = number, nil
    end
  end
  return data.overlay(compared,
    compare.tables(connections, plan, { numbers = numbers, scopes = scopes }))
end

---@param job kdts.Job
---@param plan kdts.Plan
---@param damages kdts.Damage[]
local function pass_gate(job, plan, damages)
  local extra = 0
  for _, damage in ipairs(damages) do
    extra = extra + damage.extra
    output.stderr:paragraph("- ", ("%s: %s to add, %s to overwrite, %s to delete"):format(
      text.clean(plan.tables[damage.number].name), text.number(damage.missing),
      text.number(damage.changed), text.number(damage.extra)))
  end
  if job.dry_run then
    errors.raise("gate", "--dry-run was given; nothing was changed")
  elseif extra > 0 then
    confirm(job, ("The repair deletes %s that only the target has, and whatever its foreign keys "
      .. "cascade to. That cannot be undone."):format(text.count(extra, "row")), "delete them")
  elseif not (job.yes or job.confirm == "YES" or job.interactive and prompt.confirm "Repair?") then
    errors.raise("gate", "the repair was not confirmed; nothing was changed",
      "Add --yes to run it.")
  end
end

---Children lose their rows before parents do, and all do before a new row needs a unique value.
---@param run kdts.Run
---@param connections kdts.Connections
---@param damages kdts.Damage[]
---@param scopes table<integer, kdts.CompareScope>
---@return table<integer, integer> deleted by table
local function repair(run, connections, damages, scopes)
  local deleted, waiting = {}, {}
  local function work_on(number)
    return { run = run, connections = connections, number = number, scope = scopes[number] }
  end
  local function delete(damage)
    deleted[damage.number] = damage.extra > 0
      and extra_rows.delete(work_on(damage.number), damage.extra) or 0
  end
  for index = #damages, 1, -1 do
    local ok, err = errors.try(delete, damages[index])
    -- A foreign key holds a row back until the rows that point to it are mended.
    if not ok and err.kind ~= "data" then error(err, 0) end
    waiting[#waiting + 1] = not ok and damages[index] or nil
  end
  for _, damage in ipairs(damages) do
    local table_plan = run.plan.tables[damage.number]
    connections:retrying(function()
      if not rows.has_key(table_plan) then return extra_rows.insert(work_on(damage.number)) end
      rows.merge(run, connections, damage.number, { table_plan.selection }, true)
    end)
  end
  for _, damage in ipairs(waiting) do delete(damage) end
  return deleted
end

---@param connections kdts.Connections
---@param result kdts.Result gets the run, and a note for each table
---@param compared table<integer, kdts.Comparison>
---@param scopes table<integer, kdts.CompareScope>
---@return table<integer, kdts.TableResult> mended by table
function mend.run(connections, result, compared, scopes)
  local job, plan, mended = connections.job, assert(result.plan), {}
  local damages = assess(plan, by_target_keys(connections, plan, compared, scopes))
  if not damages[1] then return mended end
  pass_gate(job, plan, damages)
  rows.make_repeatable(plan)
  plan.write = "sync"
  local run <close> = runs.create(plan, run_settings.of(job))
  local started = core.system.now()
  local ok, deleted = errors.try(repair, run, connections, damages, scopes)
  result.run, result.seconds = run.id, core.system.now() - started
  if not ok then
    deleted.hint =
      table.concat(data.join(deleted.hint, "Run verify --repair again to go on."), "\n")
    run:set("status", errors.status(deleted))
    error(deleted, 0)
  end
  copy.conclude(run)
  local status = "done"
  for _, damage in ipairs(damages) do
    local each = table_result(run, damage.number)
    local note = ("%s: repaired: %s added, %s overwritten, %s deleted"):format(each.name,
      text.number(each.new), text.number(each.updated), text.number(deleted[damage.number]))
    run:note(note)
    mended[damage.number], status = each, each.rejected > 0 and "differs" or status
  end
  result.notes = run:get("notes")
  run:set("status", status)
  return mended
end

return mend
