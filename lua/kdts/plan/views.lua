-- Views that are made as views, each after those that it reads.
local choice = require "kdts.recipe.choice"
local existing = require "kdts.plan.existing"
local fix = require "kdts.base.fix"
local in_order = require "kdts.plan.order"
local json = require("kdts.core").json

---@param drafts kdts.TableDraft[]
---@return kdts.TargetNames
local function target_names(drafts)
  local names = {}
  for _, draft in ipairs(drafts) do
    local columns = {}
    for name, column in pairs(draft.copied) do
      columns[name] = column.source_name and column.name
    end
    names[draft.source.name] = { name = draft.plan.name, columns = columns }
  end
  return names
end

---@param context kdts.PlanContext
---@param name string on the target
---@return boolean
local function may_create(context, name)
  local policy = context.job.if_exists
  if not context.catalog.existing[name] or policy == "replace" then return true end
  if policy == "append" then
    context.report:note("table-kept", "the view exists, and stays as it is", { table = name })
  else
    -- Appending would keep it, but is for every table, and may double their rows.
    context.report:block("table-exists", "a table or view of this name exists", { table = name,
      fix = fix.advice("leave the view out, or replace it: %s", existing.replace(context.job)) })
  end
  return false
end

---@param context kdts.PlanContext
---@param drafts kdts.TableDraft[]
---@return { name: string, drop: string[], create: string[] }[]
return function(context, drafts)
  local job, report, planned = context.job, context.report, json.array()
  local names = target_names(drafts)
  for _, view in ipairs(in_order(context.catalog.views, function(each) return each.tables end)) do
    local name = choice.target_name(job, view.name)
    names[view.name] = { name = name }
    local ddl, reason = context.dialect.view_ddl(view, names)
    if job.mode == "data" then ddl, reason = nil, "--mode data creates nothing" end
    if not ddl then
      names[view.name] = nil
      report:left_behind(nil, "view " .. view.name, reason, { noun = "view", name = view.name })
    elseif may_create(context, name) then
      local drop = json.array(context.catalog.existing[name] and ddl.drop or {})
      planned[#planned + 1] = { name = name, drop = drop, create = json.array(ddl.create) }
    end
  end
  for _, name in ipairs(context.catalog.skipped_views or {}) do
    local way = job.engine == "relational" and "--views makes it; " or ""
    report:left_behind(nil, "view " .. name, way .. "--table copies its rows",
      { noun = "view", name = name })
  end
  return planned
end
