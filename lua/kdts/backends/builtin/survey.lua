-- Asks both databases all that planning needs to know.
local add_dependents = require "kdts.targets.dependents"
local planner = require "kdts.plan"

---@param job kdts.Job
---@param source kdts.Source
---@param source_table kdts.SourceTable
---@return table<string, kdts.SourceColumn> by SQL
local function describe_expressions(job, source, source_table)
  local described = {}
  for _, column in pairs(planner.rules_for(job, source_table.name).columns or {}) do
    if type(column) == "table" and column.sql then
      described[column.sql] = source:describe(source_table, column.sql)
    end
  end
  return described
end

---@param connections kdts.Connections
---@param chosen kdts.Chosen
---@return kdts.Survey
return function(connections, chosen)
  local job, source, target = connections.job, connections:source(), connections:target()
  local tables, expressions, target_names = source:inspect(chosen.tables), {}, {}
  for index, source_table in ipairs(tables) do
    expressions[source_table.name] = describe_expressions(job, source, source_table)
    target_names[index] = planner.target_name(job, source_table.name)
  end
  for _, view in ipairs(chosen.views) do
    target_names[#target_names + 1] = planner.target_name(job, view)
  end
  local existing = target:existing(target_names)
  if job.if_exists == "replace" and next(existing) then
    add_dependents(target --[[@as kdts.SqlTarget]], existing)
  end
  return {
    via = "builtin",
    source_version = source.version,
    target_version = target.version,
    tables = tables,
    expressions = expressions,
    views = source:inspect_views(chosen.views),
    skipped_views = chosen.skipped_views,
    left_behind = source:left_behind(),
    database = target:database(),
    existing = existing,
  }
end
