-- Plans through a KDTS whose every answer the spec gives, as a user would with `kdtslua plan`.
local command = require "spec.support.command"
local data = require "kdts.base.data"
local http_server = require "spec.support.http_server"
local json = require("kdts.core").json
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"

local planning = {}

local PREFIX = "/kdts/api/v1"
local server, closed_port

---A URL that KDTS may reach, and this machine does not.
function planning.far(scheme, path)
  if not closed_port then
    local gone = http_server.start()
    closed_port = gone.port
    gone:stop()
  end
  return ("%s://mover:s3cret-word@127.0.0.1:%d/%s"):format(scheme, closed_port, path)
end

---KDTS's Table. A column is { name, type, and any other keys }.
function planning.table(name, columns, fields)
  local described = {}
  for order, column in ipairs(columns) do
    described[order] = data.overlay({
      sourceColumnName = column[1], columnName = column[1], sourceColumnType = column[2],
      columnOrder = order, nullAble = true, strLength = json.null,
    }, column)
    described[order][1], described[order][2] = nil, nil
  end
  return data.overlay({
    schemaName = "plant", sourceTableName = name, tableName = name, columns = described,
    primaryKey = json.null, constraint = json.array(), indexes = json.array(),
  }, fields)
end

local function replies_for(case)
  local function reply(path, value)
    return { path = PREFIX .. path, json = { code = 0, message = "success", data = value } }
  end
  local database = { name = "plant", tableMap = {}, viewMap = {} }
  for _, each in ipairs(case.tables or {}) do database.tableMap[each.tableName] = each end
  return {
    reply("/health", { status = "UP" }),
    reply("/datasource/validate", case.validation or "SUCCEED"),
    reply("/datasource/databases", json.array(case.databases)),
    reply("/datasource/metadata", data.overlay(database, case.database)),
    case.refusal and { path = PREFIX .. "/metadata/preview", json = case.refusal }
      or reply("/metadata/preview", {
        dbName = case.named or "plant", createDb = "",
        table = case.ddl or {}, view = case.views or {},
      }),
  }
end

---The command's result, with its `plan`, its `findings` by code, and the bodies `sent` by path.
---With `is_proxy`, the scripted server answers as the proxy to `kdts`, whatever that names.
function planning.run(case, ...)
  server = server or http_server.start()
  server:script(replies_for(case))
  local file = scratch.folder() .. "/plan.json"
  local recipe = migration.recipe(migration.plan_dump(file) .. (case.recipe or ""))
  local result = command.kdtslua({
    "plan", recipe, "--kdts", case.kdts or server.url,
    "--source", case.source or planning.far("mysql", "plant"),
    "--target", case.target or planning.far("kaiwudb", "plant"), ...
  }, { env = case.is_proxy and { http_proxy = server.url, no_proxy = "", NO_PROXY = "" } or nil })
  result.text = (result.stdout .. result.stderr):gsub("%s+", " ")
  result.sent, result.findings = {}, {}
  for _, request in ipairs(server:requests()) do
    result.sent[request.path:match "[^/]*$"] = json.decode(request.body or "") or true
  end
  local saved <close> = io.open(file)
  result.saved = saved and saved:read "a"
  result.plan = saved and json.decode(result.saved)
  for _, finding in ipairs(result.plan and result.plan.findings or {}) do
    result.findings[finding.code] = finding
  end
  return result
end

---As `run`, but fails unless the command exits with `status`.
function planning.expect(status, case, ...)
  local result = planning.run(case, ...)
  if result.status ~= status then
    error(("exit %d, not %d\n%s%s"):format(result.status, status, result.stdout, result.stderr), 2)
  end
  return result
end

---The columns of a table in the last preview request, by their names on the target.
function planning.sent_columns(result, name)
  local columns = {}
  for _, column in ipairs(result.sent.preview.sourceDb.tableMap[name].columns) do
    columns[column.columnName] = column
  end
  return columns
end

return planning
