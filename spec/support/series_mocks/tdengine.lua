-- TDengine's REST service, for the database `plant` and the statements that the reader sends.
-- Options: version, precision, row_limit, no_adapter, and tables by name, each with
--   columns   as DESCRIBE gives them: { name, type, length, note }
--   rows      in order of time: `time`, an epoch count, and JSON text by column, and for tbname
local data = require "kdts.base.data"
local json = require("kdts.core").json

local DIGITS = { ms = 3, us = 6, ns = 9 }
local LOGIN = "Basic " .. require("mime").b64 "root:cold-store-4"

local Mock = {}
Mock.__index = Mock

function Mock:failure(code, words)
  return { json = { status = self.is_old and "error" or nil, code = code, desc = words } }
end

---Like the real one, it ends at the row limit without a sign.
function Mock:result(names, rows)
  local meta, lines = {}, {}
  for index, name in ipairs(names) do meta[index] = { name, self.is_old and 8 or "VARCHAR", 8 } end
  for index = 1, math.min(#rows, self.row_limit or #rows) do
    lines[index] = "[" .. table.concat(rows[index], ",") .. "]"
  end
  local start = self.is_old and '"status":"succ","head":' .. json.encode(names) or '"code":0'
  return {
    body = ('{%s,"column_meta":%s,"data":[%s],"rows":%d}')
      :format(start, json.encode(meta), table.concat(lines, ","), #lines),
  }
end

function Mock:values(names, rows)
  local spelt = {}
  for index, row in ipairs(rows) do
    spelt[index] = {}
    for position, value in ipairs(row) do spelt[index][position] = json.encode(value) end
  end
  return self:result(names, spelt)
end

function Mock:time(count)
  if self.is_old then return tostring(count) end
  local digits = DIGITS[self.precision]
  local unit = math.tointeger(10 ^ digits)
  return ('"%s.%0' .. digits .. 'dZ"'):format(os.date("!%Y-%m-%dT%H:%M:%S", count // unit),
    count % unit)
end

function Mock:names(super, form)
  local rows = {}
  for _, name in ipairs(data.names(self.tables)) do
    local columns = self.tables[name].columns
    if (columns[#columns][4] == "TAG") == super then rows[#rows + 1] = { name, form } end
  end
  return rows
end

function Mock:catalogue(sql)
  local all = self.is_old and "SHOW DATABASES" or "SELECT * FROM information_schema.ins_databases"
  if sql == all then
    local count = #data.names(self.tables)
    return self:values({ "name", "ntables", "precision" }, { { "plant", count, self.precision } })
  elseif self.is_old and sql == "SHOW plant.STABLES" then
    return self:values({ "name", "tables" }, self:names(true, 1))
  elseif self.is_old and sql == "SHOW plant.TABLES" then
    local rows = data.join({ { "child", "parent" } }, self:names(false, ""))
    return self:values({ "table_name", "stable_name" }, rows)
  end
  local item, view = sql:match "^SELECT (%S+) FROM information_schema%.(%S+) WHERE .*'plant'$"
  if not item or self.is_old then return nil end
  local rows = self:names(view == "ins_stables")
  return self:values({ item }, item == "COUNT(*)" and { { #rows } } or rows)
end

---Knows conditions of the form NAME OPERATOR INTEGER.
local function matching(source_table, conditions)
  local rows, time = source_table.rows, source_table.columns[1][1]
  for name, operator, bound in conditions:gmatch "([%w_]+) ([<>]=) (%-?%d+)" do
    local kept, limit = {}, tonumber(bound)
    for _, row in ipairs(rows) do
      local value = name == time and row.time or tonumber(row[name])
      if not value then return nil end
      if operator == ">=" and value >= limit or operator == "<=" and value <= limit then
        kept[#kept + 1] = row
      end
    end
    rows = kept
  end
  return rows
end

function Mock:aggregate(items, rows)
  local values = {}
  for index, item in ipairs(items) do
    local name, column = item:match "^(%u+)%((.*)%)$"
    local count = 0
    for _, row in ipairs(rows) do count = count + ((column == "*" or row[column]) and 1 or 0) end
    values[index] = name == "COUNT" and count
      or rows[1] and self:time(rows[name == "FIRST" and 1 or #rows].time)
  end
  return self:result(items, { rows[1] and values })
end

function Mock:select(source_table, list, rest)
  local items, rows, lines = {}, matching(source_table, rest), {}
  if not rows then return self:failure(9730, "Invalid column name") end
  for item in list:gmatch "[^, ]+" do items[#items + 1] = item end
  if list:find "%(" then return self:aggregate(items, rows) end
  for index, row in ipairs(rest:find "LIMIT 0$" and {} or rows) do
    lines[index] = {}
    for position, item in ipairs(items) do
      lines[index][position] = item == source_table.columns[1][1] and self:time(row.time)
        or row[item] ~= "NaN" and row[item] or "null"
    end
  end
  return self:result(items, lines)
end

function Mock:answer(sql)
  local described = self.tables[sql:match "^DESCRIBE plant%.(%S+)$"]
  local list, name, rest = sql:match "^SELECT (.-) FROM plant%.(%S+)(.*)$"
  if described then
    local head = { "field", "type", "length", "note" }
    return self:values(self.is_old and { "Field", "Type", "Length", "Note" } or head,
      described.columns)
  elseif self.tables[name] then
    return self:select(self.tables[name], list, rest)
  end
  return self:catalogue(sql) or self:failure(9728, "syntax error")
end

return function(options)
  local self = setmetatable(data.overlay({ precision = "ms" }, options), Mock)
  self.is_old = options.version:find "^2" ~= nil
  return function(request)
    if request.path == "/-/ping" then
      return { status = self.no_adapter and 400 or 200 }
    elseif request.headers.authorization ~= LOGIN then
      return self:failure(855, "Authentication failure")
    elseif request.body == "SELECT SERVER_VERSION()" then
      return self:values({ "server_version()" }, { { self.version } })
    elseif request.path ~= (self.is_old and "/rest/sqlt" or "/rest/sql") then
      return { status = 404 }
    elseif self.no_adapter and request.body:find "`" then
      return self:failure(534, "syntax error")
    end
    return self:answer((request.body:gsub("`", "")))
  end
end
