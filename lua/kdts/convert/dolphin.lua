-- A DolphinScheduler export: the DATAX and SQOOP tasks of its workflows, in dependency order.
local Task = require "kdts.convert.task"
local data = require "kdts.base.data"
local datax = require "kdts.convert.datax"
local errors = require "kdts.base.errors"
local selects = require "kdts.convert.selects"
local sqoop = require "kdts.convert.sqoop"
local target = require "kdts.convert.target"

---@class kdts.DolphinStep
---@field node kdts.ImportNode
---@field id string
---@field name string
---@field kind string
---@field params kdts.ImportNode
---@field after string[] ids
---@field is_off boolean

local dolphin = {}

local NO_TASK = "0"
local SCHEMES = {
  MYSQL = "mysql", POSTGRESQL = "postgresql", ORACLE = "oracle", SQLSERVER = "sqlserver",
  CLICKHOUSE = "clickhouse",
}
-- These say who saved it and how it is drawn, not what it does.
local BOOKKEEPING = {
  "id", "code", "name", "version", "description", "desc", "projectCode", "projectName", "userId",
  "userName", "createTime", "updateTime", "modifyBy", "operator", "operateTime", "releaseState",
  "locations", "flag", "tenantId", "tenantCode", "globalParamList", "globalParamMap",
  "taskParamList", "taskParamMap", "processDefinitionLocations", "processDefinitionConnects",
  "processDefinitionDescription", "processDefinitionCode", "processDefinitionVersion",
  "workflowDefinitionCode", "workflowDefinitionVersion", "preTaskVersion", "postTaskVersion",
}

---@param task kdts.ImportTask
---@param kind string
---@param id string?
local function name_source(task, kind, id)
  task.scheme = SCHEMES[kind:upper()] or errors.raise("usage", ("its source is %s"):format(kind))
  task.keys.accepts = { task.scheme }
  task:note("todo", "An export holds no connections: give --source %s://... for data source %s.",
    task.scheme, id or "of this task")
end

---DolphinScheduler names the target's columns after those of the query.
---@param task kdts.ImportTask
---@param params kdts.ImportNode
local function read_datax_form(task, params)
  name_source(task, params:required "dsType", params:text "dataSource")
  task:note("todo", "Give --target URL in place of the %s data source %s.",
    params:text "dtType" or "", params:text "dataTarget" or "of this task")
  local keys = task.keys
  keys.jobs, keys.max_rows_per_second = params:count "jobChannel", params:count "jobSpeedRecord"
  keys.max_bytes_per_second = params:count "jobSpeedByte"
  selects.add(task, nil, { query = params:required "sql" }, target.of(task, {
    table = params:required "targetTable",
    pre_sql = params:texts "preStatements", post_sql = params:texts "postStatements",
  }))
end

---@type table<string, fun(task: kdts.ImportTask, params: kdts.ImportNode)>
local KINDS = {}

function KINDS.DATAX(task, params)
  params:skip("xms", "xmx")
  local custom = params:text "customConfig"
  if custom == "1" or custom == "true" then return datax.read(task, params:child "json") end
  read_datax_form(task, params)
end

function KINDS.SQOOP(task, params)
  if params:text "jobType" == "CUSTOM" then
    return sqoop.command(task, params:required "customShell")
  end
  sqoop.form(task, params, name_source)
end

---@param node kdts.ImportNode
---@param key string
---@return table<string, string>
local function variables_in(node, key)
  local values = {}
  for _, each in ipairs(node:list(key)) do
    each:skip("direct", "type")
    values[each:text "prop" or ""] = each:text "value"
  end
  return values
end

---@param root kdts.ImportNode
---@return kdts.DolphinStep[], table<string, string> variables
local function steps_of_version_1(root)
  local definition, steps = root:child "processDefinitionJson", {}
  definition:skip(table.unpack(BOOKKEEPING))
  root:skip "processDefinitionName"
  for index, node in ipairs(definition:list "tasks") do
    steps[index] = {
      node = node, id = node:required "name", name = node:required "name",
      kind = node:required "type", params = node:child "params",
      after = node.value.preTasks == "[]" and {} or node:texts "preTasks",
      is_off = node:text "runFlag" == "FORBIDDEN",
    }
    node:skip "preTasks"
  end
  definition:skip "tasks"
  return steps, variables_in(definition, "globalParams")
end

---Version 3.3 says "workflow" where 2.0 to 3.2 say "process".
---@param root kdts.ImportNode
---@return kdts.DolphinStep[], table<string, string> variables
local function steps_of_later_versions(root)
  local word = root:has "workflowDefinition" and "workflow" or "process"
  local definition, after, steps = root:child(word .. "Definition"), {}, {}
  definition:skip(table.unpack(BOOKKEEPING))
  for _, relation in ipairs(root:list(word .. "TaskRelationList")) do
    local code = relation:required "postTaskCode"
    after[code] = after[code] or {}
    table.insert(after[code], relation:text "preTaskCode" or NO_TASK)
    relation:skip(table.unpack(BOOKKEEPING))
    if data.set { "NONE", 0 }[relation.value.conditionType or 0] then
      relation:skip "conditionType"
    end
  end
  for index, node in ipairs(root:list "taskDefinitionList") do
    local code = node:required "code"
    steps[index] = {
      node = node, id = code, name = node:required "name", kind = node:required "taskType",
      params = node:child "taskParams", after = after[code] or {},
      is_off = node:text "flag" == "NO",
    }
  end
  root:skip "taskDefinitionList"
  return steps, variables_in(definition, "globalParams")
end

---@param steps kdts.DolphinStep[]
---@param rest kdts.ImportTask
---@return kdts.DolphinStep[] ordered each after those that it waits for
local function in_order(steps, rest)
  local by_id, state, ordered = {}, {}, {}
  for _, step in ipairs(steps) do by_id[step.id] = step end
  local function visit(step)
    if state[step] == "open" then
      errors.raise("usage", ('task "%s" waits for itself, through other tasks'):format(step.name))
    elseif not state[step] then
      state[step] = "open"
      for _, id in ipairs(step.after) do
        if by_id[id] then
          visit(by_id[id])
        elseif id ~= NO_TASK then
          rest:note("lost", 'that task "%s" waits for %s, which the export lacks', step.name, id)
        end
      end
      state[step], ordered[#ordered + 1] = "done", step
    end
  end
  for _, step in ipairs(steps) do visit(step) end
  return ordered
end

---@param step kdts.DolphinStep
---@param variables table<string, string>
---@return kdts.ImportTask
local function task_of(step, variables)
  if step.is_off then errors.raise("usage", "it is switched off") end
  local read = KINDS[step.kind] or errors.raise("usage", "only DATAX and SQOOP tasks are imported")
  local task = Task.new(step.name, ('the DolphinScheduler task "%s"'):format(step.name))
  task.variables = data.overlay(variables, variables_in(step.params, "localParams"))
  read(task, step.params)
  step.node:skip(table.unpack(BOOKKEEPING))
  task:note_unread(step.node)
  return task
end

---@param root kdts.ImportNode a list of workflows, or one
---@param rest kdts.ImportTask takes the notes that belong to no imported task
---@return kdts.ImportTask[]
function dolphin.read(root, rest)
  local tasks = {}
  for _, workflow in ipairs(root:list()) do
    workflow:skip(table.unpack(BOOKKEEPING))
    local read =
      workflow:has "processDefinitionJson" and steps_of_version_1 or steps_of_later_versions
    local steps, variables = read(workflow)
    for _, step in ipairs(in_order(steps, rest)) do
      local ok, result = errors.try(task_of, step, variables)
      if ok then
        tasks[#tasks + 1] = result
      elseif result.kind == "usage" then
        rest:note("lost", 'the %s task "%s": %s', step.kind, step.name, result.message)
      else
        error(result, 0)
      end
    end
  end
  rest:note_unread(root)
  return tasks
end

return dolphin
