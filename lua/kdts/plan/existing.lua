-- What the target already holds: its database, and tables that rows are to be added to.
local data = require "kdts.base.data"
local name_match = require "kdts.plan.name_match"
local roles = require "kdts.plan.roles"
local types = require "kdts.rules.types"
local typing = require "kdts.plan.typing"

local existing = {}

local ENGINE_WORDS = { relational = "relational", timeseries = "time-series" }

---SQLite alone takes names that differ in case for the same.
---@param job kdts.Job
---@param name string
---@return string
function existing.identity(job, name)
  return job.target.scheme == "sqlite" and name:lower() or name
end

---@param report kdts.PlanReport
---@param database kdts.TargetDatabase
---@return boolean create
function existing.review_database(report, database)
  local job = report.job
  local subject = ('the target database "%s"'):format(job.target.database or job.target.path)
  if database.exists and database.engine and database.engine ~= job.engine then
    local message = ("%s is %s, and cannot hold %s tables")
      :format(subject, ENGINE_WORDS[database.engine], ENGINE_WORDS[job.engine])
    report:block("database-engine", message,
      { fix = "name another database in --target, or use --engine " .. database.engine })
  elseif not database.exists and job.mode == "data" then
    report:block("database-missing", subject .. " does not exist, and --mode data creates nothing",
      { fix = "run with --mode schema first, or with --mode full" })
  elseif not database.exists and not database.can_create then
    report:block("database-missing", subject .. " does not exist, and this user cannot create it",
      { fix = "have an administrator create it, or name another in --target" })
  elseif database.exists and job.partition_interval then
    report:note("setting-unused", subject .. " exists, so it keeps its own partition interval")
  end
  return not database.exists and job.mode ~= "data"
end

---@param report kdts.PlanReport
---@param name string on the target
---@param found? kdts.ExistingTable
---@param unpicked_shards? integer
---@return "create"|"replace"|"append"|"refuse"
function existing.action(report, name, found, unpicked_shards)
  local job = report.job
  if not found and job.mode ~= "data" then return "create" end
  if not found then
    report:block("table-missing", "the table does not exist, and --mode data creates nothing",
      { table = name, fix = "run with --mode schema first, or with --mode full" })
    return "refuse"
  end
  local state = found.empty and "the table exists and is empty" or "the table exists and has rows"
  if found.unseen then
    state = "the table may exist: its database does, and this machine cannot look into it"
  end
  if job.if_exists == "replace" and unpicked_shards and not found.empty then
    report:block("shards-dropped", ("%s, and this run leaves out %d of its shards, whose rows "
      .. "would be dropped with it"):format(state, unpicked_shards), { table = name,
      fix = "pick all its shards; or delete the rows of these, and use --if-exists append" })
    return "refuse"
  elseif job.if_exists == "replace" then
    report:note("table-replaced", state .. "; it will be dropped once its replacement is verified",
      { table = name })
    return "replace"
  elseif job.if_exists == "append" or job.mode == "data" and found.empty then
    report:note("table-kept", state .. "; its definition stays as it is", { table = name })
    return "append"
  end
  local fix = job.mode == "data" and "--if-exists append adds to its rows"
    or "--if-exists append adds to it; --if-exists replace replaces it"
  report:block("table-exists", state, { table = name, fix = fix })
  return "refuse"
end

---@param draft kdts.TableDraft
---@param column_name string?
---@param code string
---@param message string
---@param fix string
local function refuse(draft, column_name, code, message, fix)
  draft.report:block(code, message, { table = draft.plan.name, column = column_name, fix = fix })
  draft.plan.action = "refuse"
end

---Pairs what is left by style. A name that the recipe gave is meant as it is spelt.
---@param draft kdts.TableDraft
---@param matches table<kdts.ColumnPlan, kdts.ExistingColumn>
---@param unfilled table<string, kdts.ExistingColumn> by identity
local function match_styles(draft, matches, unfilled)
  local open, offered = {}, {}
  for _, column in ipairs(draft.plan.columns) do
    if not matches[column] and column.name == column.source_name then open[column.name] = column end
  end
  for _, found in pairs(unfilled) do offered[found.name] = found end
  for _, group in ipairs(name_match.groups(data.names(open), data.names(offered))) do
    local name, found = group.wanted[1], offered[group.offered[1]]
    if group.wanted[2] or group.offered[2] then
      local message = 'table "%s": it is ambiguous how %s matches the existing %s'
      draft.report:fault(nil, message:format(draft.source.name, table.concat(group.wanted, " or "),
        table.concat(group.offered, " or ")),
        ("Say which: columns = { [%q] = %q }"):format(name, found.name))
    else
      matches[open[name]], unfilled[existing.identity(draft.job, found.name)] = found, nil
    end
  end
end

---Pairs each planned column with the existing one, and takes that one's spelling of the name.
---@param draft kdts.TableDraft
---@return table<kdts.ColumnPlan, kdts.ExistingColumn>
function existing.match_columns(draft)
  local unfilled, matches = {}, {}
  for _, found in ipairs(draft.existing.columns) do
    unfilled[existing.identity(draft.job, found.name)] = found
  end
  for _, column in ipairs(draft.plan.columns) do
    local identity = existing.identity(draft.job, column.name)
    matches[column], unfilled[identity] = unfilled[identity], nil
  end
  match_styles(draft, matches, unfilled)
  for _, column in ipairs(draft.plan.columns) do
    if matches[column] then
      column.name = matches[column].name
    else
      local fix = not column.source_name and "remove it from the recipe"
        or ("set columns = { [%q] = false }, or rename it"):format(column.source_name)
      refuse(draft, column.name, "column-missing", "the existing table has no such column", fix)
    end
  end
  for _, identity in ipairs(data.names(unfilled)) do
    local found = unfilled[identity]
    if found.nullable or found.has_default and found.role ~= "time" then
      draft.report:note("column-unfilled", "nothing is copied to this column of the existing table",
        { table = draft.plan.name, column = found.name })
    else
      refuse(draft, found.name, "column-unfilled", "the existing table needs a value here",
        ("rename a column to it, or set add = { [%q] = ... }"):format(found.name))
    end
  end
  return matches
end

---Takes the existing table's roles. On a rehearsal target its key holds the time and primary tags.
---@param draft kdts.TableDraft
---@param matches table<kdts.ColumnPlan, kdts.ExistingColumn>
---@return kdts.ColumnPlan[] ranked as in the existing table
function existing.adopt_roles(draft, matches)
  local table_found, keyed, planned, ranked = draft.existing, {}, {}, {}
  ---@cast table_found -nil
  for index, name in ipairs(table_found.key or {}) do
    keyed[name] = index == 1 and "time" or "primary_tag"
  end
  if not (table_found.columns[1].role or #(table_found.key or {}) >= 2) then
    refuse(draft, nil, "role-differs", "the existing table is not keyed by a time and primary tags",
      "give the table another name, or use --if-exists replace")
    return ranked
  end
  for column, found in pairs(matches) do planned[found] = column end
  for _, found in ipairs(table_found.columns) do
    local column = planned[found]
    if column then
      local role = found.role or keyed[found.name] or column.role == "tag" and "tag" or "value"
      if column.role ~= "value" and column.role ~= role then
        refuse(draft, column.name, "role-differs", ("it is %s in the existing table, not %s")
          :format(roles.WORDS[role], roles.WORDS[column.role]), "name the same roles, or none")
      end
      column.role, ranked[#ranked + 1] = role, column
    end
  end
  return ranked
end

---A rehearsal target stores some of KaiwuDB's types alike, so it cannot say which one was meant.
---@param column kdts.ColumnPlan
---@param found kdts.ExistingColumn
---@param dialect kdts.Dialect
---@param engine kdts.Engine
---@return boolean
local function stored_alike(column, found, dialect, engine)
  if not types.parse(column.type, engine, column.role) then return false end
  local trial = data.overlay(column)
  dialect.bind(trial)
  return types.normal(trial.stored_type) == types.normal(found.stored_type)
end

---Nothing is rounded into an existing type unless the user chose that very type.
---@param draft kdts.TableDraft
---@param column kdts.ColumnPlan
---@param found kdts.ExistingColumn
---@return boolean fits
function existing.adopt_type(draft, column, found)
  local engine = draft.job.engine
  column.nullable = found.nullable and column.role ~= "time" and column.role ~= "primary_tag"
  if stored_alike(column, found, draft.dialect, engine) then return true end
  local parsed = types.parse(found.type, engine, column.role)
    or not found.role and types.parse(found.type, "relational") -- a rehearsal target's own table
  if parsed and parsed.text == column.type then return true end
  local subject = "the existing column is " .. found.stored_type
  local change = "change the existing column, or leave this one out"
  if not parsed then
    refuse(draft, column.name, "type-differs", subject .. ", which kdtslua cannot fill", change)
  elseif column.type_chosen then
    refuse(draft, column.name, "type-differs", subject .. ", not the chosen " .. column.type,
      "remove the type from the recipe, or use --if-exists replace")
  elseif not typing.can_become(draft.value_types[column], parsed) then
    local held = column.source_type or "this constant"
    refuse(draft, column.name, "type-differs", subject .. ", which cannot hold " .. held, change)
  else
    local message = "%s, not %s; a row whose value does not fit exactly is not copied"
    draft.report:note("type-differs", message:format(subject, column.type),
      { table = draft.plan.name, column = column.name })
    column.type = found.type
    return true
  end
  return false
end

return existing
