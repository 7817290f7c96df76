-- TDengine's REST service, for the database `plant` and the statements that the reader sends. Its
-- quirks are those of real servers 2.7 and 3.3.7.
-- Options: version, precision, keep, row_limit, no_adapter, no_length, views, and tables by name:
--   columns   as DESCRIBE gives them: { name, type, length, note }
--   rows      in order of time: `time`, an epoch count, JSON text by column, and `child`, a name
--   virtual   it has a row only where a column that is asked for has a value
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
    for position in ipairs(names) do spelt[index][position] = json.encode(row[position]) end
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

local function children_of(source_table)
  local names = {}
  for _, row in ipairs(source_table.rows) do names[row.child] = true end
  return data.names(names)
end

local function is_super(source_table)
  return source_table.columns[#source_table.columns][4] == "TAG"
end

---Rows of name, child tables and virtual; and rows of name and super table, for all other tables.
function Mock:listings()
  local supers, others = {}, {}
  for _, name in ipairs(data.names(self.tables)) do
    local each = self.tables[name]
    if is_super(each) then
      local children = children_of(each)
      supers[#supers + 1] = { name, #children, each.virtual or false }
      for _, child in ipairs(children) do others[#others + 1] = { child, name } end
    else
      others[#others + 1] = { name, "" }
    end
  end
  return supers, others
end

local function filter(rows, keeps)
  local kept = {}
  for _, row in ipairs(rows) do kept[#kept + 1] = keeps(row) and row or nil end
  return kept
end

function Mock:show(sql)
  local supers, others = self:listings()
  local like = sql:match "^SHOW plant.TABLES LIKE '(.*)'$"
  if sql == "SHOW DATABASES" then
    return self:values({ "name", "ntables", "keep", "precision" },
      { { "plant", #others, self.keep or "3650", self.precision } })
  elseif sql == "SHOW plant.STABLES" then
    return self:values({ "name", "tables" }, supers)
  elseif like or sql == "SHOW plant.TABLES" then
    local pattern = "^" .. (like or "%"):gsub("[_%%]", { _ = ".", ["%"] = ".*" }) .. "$"
    return self:values({ "table_name", "stable_name" },
      filter(others, function(row) return row[1]:find(pattern) end))
  end
  local child = sql:match "^SHOW CREATE TABLE plant%.(.*)$"
  for name, each in pairs(self.tables) do
    local row = child and filter(each.rows, function(row) return row.child == child end)[1]
    if row then
      local tag = row[each.columns[#each.columns][1]] or "NULL"
      return self:values({ "Table", "Create Table" },
        { { child, ("CREATE TABLE `%s` USING `%s` TAGS ('%s')"):format(child, name, tag) } })
    end
  end
end

function Mock:information(sql)
  if sql == "SELECT * FROM information_schema.ins_databases" then
    return self:values({ "name", "keep", "precision" },
      { { "plant", self.keep or "3650d,3650d,3650d", self.precision } })
  end
  local item, list, rest =
    sql:match "^SELECT (.-) FROM information_schema%.(%S+) WHERE db_name = 'plant'(.*)$"
  if not item then return nil end
  local supers, others = self:listings()
  local rows = list == "ins_stables" and supers or list == "ins_views" and self.views or {}
  if list == "ins_tables" then
    assert(rest == " AND type NOT LIKE '%CHILD_TABLE'")
    rows = filter(others, function(row) return row[2] == "" end)
  end
  if item == "COUNT(*) AS n" then return self:values({ "n" }, { { #rows } }) end
  return self:values(item == "*" and { "stable_name", "tables", "isvirtual" } or { item }, rows)
end

---Knows conditions of the forms NAME OPERATOR INTEGER and tbname IN (...).
local function matching(source_table, conditions)
  local rows, time = source_table.rows, source_table.columns[1][1]
  for name, operator, bound in conditions:gmatch "([%w_]+) ([<>]=) (%-?%d+)" do
    local limit = tonumber(bound)
    if name ~= time and not (source_table.rows[1] or {})[name] then return nil end
    rows = filter(rows, function(row)
      local value = name == time and row.time or tonumber(row[name])
      return operator == ">=" and value >= limit or operator == "<=" and value <= limit
    end)
  end
  local list, children = conditions:match "tbname IN (%b())", {}
  for name in (list or ""):gmatch "'(.-)'" do children[name] = true end
  return list and filter(rows, function(row) return children[row.child] end) or rows
end

function Mock:aggregate(items, rows)
  local names, values = {}, {}
  for index, item in ipairs(items) do
    local name, column, alias = item:match "^(%u+)%(`?(.-)`?%) AS (.*)$"
    local count = #filter(rows, function(row) return column == "*" or row[column] end)
    names[index], values[index] = alias, name == "COUNT" and count
      or rows[1] and self:time(rows[name == "FIRST" and 1 or #rows].time)
  end
  return self:result(names, { rows[1] and values })
end

---A value as the HTTP service inside version 2 spells it.
local function through_httpd(native, text)
  if native == "JSON" then return "" end
  if text == "null" then return text end
  if native == "FLOAT" or native == "DOUBLE" then
    local number = tonumber(text)
    return ("%." .. (native == "FLOAT" and 5 or 9) .. (math.abs(number) > 1e10 and "e" or "f"))
      :format(number)
  end
  local value = json.decode(text)
  return type(value) == "string" and '"' .. value:match("^[^\0]*"):gsub('["\\]', "\\%0") .. '"'
    or text
end

function Mock:cell(source_table, row, item)
  if item == "tbname" then return json.encode(row.child) end
  local measure, name = item:gsub("`", ""):match "^([%u_]*)%(?([^)]*)"
  if name == source_table.columns[1][1] then return self:time(row.time) end
  local text = row[name] ~= "NaN" and row[name] or "null"
  if measure ~= "" then
    return text == "null" and text or (measure == "LENGTH" and string.len or utf8.len)(
      json.decode(text))
  end
  local column = filter(source_table.columns, function(each) return each[1] == name end)[1]
  return self.no_adapter and through_httpd(column[2], text) or text
end

function Mock:select(source_table, list, rest)
  local items, rows, lines = {}, matching(source_table, (rest:gsub("`", ""))), {}
  if not rows then return self:failure(9730, "Invalid column name") end
  if self.no_length and list:find "LENGTH" then return self:failure(534, "Syntax error in SQL") end
  for item in list:gmatch " ?([^,]+)" do items[#items + 1] = item end
  if list:find " AS " then return self:aggregate(items, rows) end
  if list == "*" then
    for index, column in ipairs(source_table.columns) do items[index] = column[1] end
  elseif list == "tbname" then
    rows = {}
    for index, child in ipairs(children_of(source_table)) do rows[index] = { child = child } end
  elseif source_table.virtual then
    rows = filter(rows, function(row)
      return filter(items, function(item) return row[(item:gsub("`", ""))] end)[1]
    end)
  end
  local offset = tonumber(rest:match "OFFSET (%d+)$") or 0
  for index = 1, math.min(#rows - offset, tonumber(rest:match "LIMIT (%d+)") or #rows) do
    lines[index] = {}
    for position, item in ipairs(items) do
      lines[index][position] = self:cell(source_table, rows[offset + index], item)
    end
  end
  return self:result(items, lines)
end

function Mock:describe(source_table)
  local head = self.is_old and { "Field", "Type", "Length", "Note" }
    or { "field", "type", "length", "note" }
  local rows = {}
  for index, column in ipairs(source_table.columns) do rows[index] = data.join(column, "") end
  head[5] = source_table.virtual and not is_super(source_table) and "ref" or nil
  return self:values(head, rows)
end

function Mock:answer(sql)
  local bare = sql:gsub("`", "")
  local described = self.tables[bare:match "^DESCRIBE plant%.(%S+)$"]
  local list, name, rest = sql:match "^SELECT (.-) FROM `?plant`?%.`?([^%s`]+)`?(.*)$"
  if described then return self:describe(described) end
  if self.tables[name] then return self:select(self.tables[name], list, rest) end
  return (self.is_old and self.show or self.information)(self, bare)
    or self:failure(9728, "syntax error")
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
    elseif self.version < "2.4" and request.body:find "`" then
      return self:failure(534, "syntax error")
    end
    return self:answer(request.body)
  end
end
