-- Reads the data before anything is written, and adds to the plan what would be lost.
local SeriesCheck = require "kdts.preflight.series"
local Side = require "kdts.copy.side"
local Unfit = require "kdts.preflight.unfit"
local data = require "kdts.recipe.data"
local each_table = require "kdts.copy.each_table"
local shape = require "kdts.plan.shape"

local preflight = {}

local LONGEST_MARGIN_S = 3600

---@class kdts.PreflightOptions
---@field target? boolean false if the target cannot be read from here
---@field every_column? boolean default: only those whose faults block the plan

---KaiwuDB drops a row that is older than the retention, and reports it as stored. The margin keeps
---out rows that would expire before they are verified.
---@param table_plan kdts.TablePlan
local function refuse_expired(table_plan)
  local kept_s, time = table_plan.retention_s or 0, shape.with_roles(table_plan, "time")[1]
  if time and kept_s > 0 then
    local oldest = os.time() - kept_s + math.min(kept_s // 100, LONGEST_MARGIN_S)
    time.rule = data.overlay(time.rule, { oldest = oldest })
  end
end

---@param own kdts.Connections
---@param plan kdts.Plan
---@param table_plan kdts.TablePlan
---@param options kdts.PreflightOptions
---@param on_rows fun(count: integer)
---@return kdts.Finding[]
local function check_table(own, plan, table_plan, options, on_rows)
  local source = Side.source(own, plan, table_plan)
  local unfit = Unfit.new(source, table_plan)
  local series <close> = plan.engine == "timeseries" and SeriesCheck.new(table_plan)
  local feed = series and series:feeder(source)
  source.scan(function(batch, rejects)
    unfit:add(rejects)
    on_rows(#batch + #rejects)
    if feed then feed(batch) end
  end)
  if series and table_plan.action == "append" and options.target ~= false then
    local target = Side.target(own, table_plan)
    target.scan(series:feeder(target))
  end
  -- KDTS cannot set a row aside. A bad time or tag is more often a wrong choice than a bad row.
  local findings = unfit:findings(function(column)
    return plan.via == "kdts" or column ~= nil and column.role ~= "value"
  end)
  return data.join(findings, series and series:findings(source) or nil)
end

---@param connections kdts.Connections
---@param plan kdts.Plan
---@param options? kdts.PreflightOptions
function preflight.review(connections, plan, options)
  options = options or {}
  local every_column = options.every_column or plan.via == "kdts"
  local numbers, rows = {}, 0
  for number, table_plan in ipairs(plan.tables) do
    refuse_expired(table_plan)
    local has_rows = plan.mode ~= "schema" and table_plan.action ~= "refuse"
    if has_rows and (every_column or plan.engine == "timeseries") then
      numbers[#numbers + 1], rows = number, rows + (table_plan.estimated_rows or 0)
    end
  end
  local found = each_table(connections, plan, {
    label = "Checking the data",
    numbers = numbers,
    estimated_rows = rows,
    work = function(own, number, on_rows)
      local table_plan = plan.tables[number]
      local checked = every_column and table_plan
        or shape.narrowed(table_plan, shape.with_roles(table_plan, "time", "primary_tag", "tag"))
      return check_table(own, plan, checked, options, on_rows)
    end,
  })
  for _, number in ipairs(numbers) do
    table.move(found[number], 1, #found[number], #plan.findings + 1, plan.findings)
  end
end

return preflight
