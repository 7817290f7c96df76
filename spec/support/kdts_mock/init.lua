-- Stands in for a KDTS server, over real HTTP. It follows the published protocol.
--
--   local kdts = kdts_mock.start { metadata = kdts_mock.database("MYSQL", "plant", tables) }
--   command.kdtslua(args, { env = kdts:environment() })    -- or --kdts kdts.url
--   kdts:requests "/datax/build"    -- the decoded bodies, oldest first
--
-- Settings, which `set` changes while it runs. Tables are named as on the target.
--   metadata            the Database to serve; without one, code 3001
--   source_databases    default: the name in `metadata`
--   target_databases    those that exist, besides the ones that DDL has created
--   unreachable         { source = "why", target = "why" } fails validation
--   keeps_case          the preview does not upper-case the database's name
--   previews            { table = SQL } in place of its own
--   refuse_ddl          { table = "why" } gives code 3003
--   executes            what befalls each call in turn: "ok", "busy" (503), "refused" (4002),
--                       "timeout" (no answer, but they start) or "lost" (no answer, no start)
--   polls               how often a script reports RUNNING; default 1
--   hold                true, or { table = true }: scripts keep running
--   forgotten           { table = true }: the status is UNKNOWN
--   fail                { table = N }: its first N scripts fail half way
--   live                run DDL, preSql and `rows` on the KaiwuDB that the request names
--   rows                { table = { SQL, ... } }: what its script writes
local data = require "kdts.base.data"
local http_server = require "spec.support.http_server"
local json = require("kdts.core").json
local scratch = require "spec.support.scratch"

local kdts_mock = {}

local Mock = {}
Mock.__index = Mock

---Lays settings over those so far; false removes one.
function Mock:set(changes)
  for key, value in pairs(changes) do
    self.settings[key] = value or nil
  end
  scratch.write(self.folder .. "/settings.new", json.encode(self.settings))
  assert(os.rename(self.folder .. "/settings.new", self.folder .. "/settings"))
end

---The bodies sent to one endpoint; with no argument, the endpoints that were called, in order.
function Mock:requests(endpoint)
  local found = {}
  for _, request in ipairs(self.server:requests()) do
    local called = request.path:gsub("^/kdts/api/v1", "")
    found[#found + 1] = not endpoint and called
      or called == endpoint and (json.decode(request.body) or request.query) or nil
  end
  return found
end

---Every script that was built: { name, table, mapping, status, starts }.
function Mock:scripts()
  return assert(json.decode(scratch.read(self.folder .. "/scripts")))
end

---Variables that send kdtslua here, and keep it from waiting long.
function Mock:environment(more)
  return data.overlay({ KDTS_BASE_URL = self.url, KDTSLUA_POLL_INTERVAL = "0.02" }, more)
end

function Mock:stop()
  self.server:stop()
end

function kdts_mock.start(settings)
  local self = setmetatable({ folder = scratch.folder(), settings = {} }, Mock)
  self:set(settings or {})
  scratch.write(self.folder .. "/scripts", "[]")
  self.server = http_server.start {
    handler = "spec.support.kdts_mock.handler",
    options = { folder = self.folder },
  }
  self.url = self.server.url
  return self
end

local function column_of(source_type, table_name, order, given)
  local name, declared, mapped = table.unpack(given)
  local size, scale = declared:match "%((%d+),?(%d*)%)"
  local column = {
    dbType = source_type, tableName = table_name, columnOrder = order,
    sourceColumnName = name, columnName = name,
    sourceColumnType = declared:gsub("%b()", ""), columnType = mapped,
    strLength = scale == "" and tonumber(size) or json.null,
    precision = size and scale ~= "" and tonumber(size) or json.null,
    scale = tonumber(scale or "") or json.null,
    nullAble = given.columnKey ~= "PRI", columnKey = "", comment = "", extra = "",
    isChecked = true, isTs = false, isTag = false, isPrimaryTag = false,
  }
  for _, key in ipairs(data.names(given)) do
    column[key] = given[key]
  end
  return column
end

---A Database from { table = { { name, source type, KaiwuDB type, other fields of a Column } } }.
---Columns with `columnKey = "PRI"` make the primary key.
function kdts_mock.database(source_type, name, tables)
  local database =
    { type = source_type, name = name, encoding = "UTF-8", tableMap = {}, viewMap = {} }
  for table_name, given in pairs(tables) do
    local columns, key = {}, {}
    for order, each in ipairs(given) do
      columns[order] = column_of(source_type, table_name, order, each)
      key[#key + 1] = each.columnKey == "PRI" and { columnName = each[1], asc = true } or nil
    end
    database.tableMap[table_name] = {
      schemaName = name, sourceTableName = table_name, tableName = table_name, columns = columns,
      primaryKey = key[1]
        and { tableName = table_name, pkName = "pk_" .. table_name, columns = key }
        or json.null,
      constraint = json.array(), indexes = json.array(),
    }
  end
  return database
end

return kdts_mock
