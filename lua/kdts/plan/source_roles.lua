-- The time column and tags that a time-series source marks itself.
local choice = require "kdts.plan.choice"
local data = require "kdts.recipe.data"
local limits = require "kdts.rules.limits"

local source_roles = {}

local NEVER_PRIMARY = data.set { "float", "bytes", "json" }

---@param source kdts.SourceTable
---@param rules kdts.TableRules
---@return table<string, kdts.SourceColumn> columns that are copied, and that no rule gives a role
local function free_columns(source, rules)
  local named = data.set(data.join(rules.time, rules.primary_tags, rules.tags))
  local only, free = rules.only and data.set(rules.only), {}
  for _, column in ipairs(source.columns) do
    local name, rule = column.name, (rules.columns or {})[column.name]
    local renamed = type(rule) == "table" and rule.name or type(rule) == "string" and rule
    local is_named = named[name] or named[renamed or column.target_name or name]
    if rule ~= false and (not only or only[name]) and not is_named then free[name] = column end
  end
  return free
end

---Takes from the source each of `time`, `primary_tags` and `tags` that the rules leave open.
---@param job kdts.Job
---@param source kdts.SourceTable
---@param rules kdts.TableRules
---@return kdts.TableRules
function source_roles.fill(job, source, rules)
  local marked = source.roles
  if not marked or job.engine ~= "timeseries" then return rules end
  local free, primary, others = free_columns(source, rules), {}, {}
  for _, name in ipairs(marked.tags) do
    if free[name] then
      local has_room = not rules.primary_tags and #primary < limits.max_primary_tags
      table.insert(has_room and not NEVER_PRIMARY[free[name].type.kind] and primary or others, name)
    end
  end
  return data.overlay({
    time = free[marked.time] and marked.time,
    primary_tags = primary[1] and primary,
    tags = others[1] and others,
  }, rules)
end

---KaiwuDB tells series apart by their primary tags alone. To name those is to accept that.
---@param draft kdts.TableDraft with its roles
function source_roles.review(draft)
  local lost = {}
  for _, name in ipairs((draft.source.roles or {}).tags or {}) do
    if (draft.copied[name] or {}).role ~= "primary_tag" then lost[#lost + 1] = name end
  end
  if #lost == 0 then return end
  local message = ("series that differ only in %s become one, and their rows of equal time "
    .. "overwrite each other"):format(table.concat(lost, ", "))
  if choice.rules_for(draft.job, draft.source.name).primary_tags then
    draft.report:note("series-merge", message, { table = draft.plan.name })
  else
    local fix = "name with --primary-tags up to %d tags that tell the series apart"
    draft.report:block("series-merge", message,
      { table = draft.plan.name, fix = fix:format(limits.max_primary_tags) })
  end
end

return source_roles
