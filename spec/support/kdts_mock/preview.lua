-- The DDL that KDTS makes from a Database, with its silent changes to tags.
local data = require "kdts.base.data"
local json = require("kdts.core").json
local refuse = require "spec.support.kdts_mock.refuse"
local sql = require "kdts.rules.dialects.sql"

local function words(text)
  local set = {}
  for word in text:gmatch "%S+" do
    set[word] = true
  end
  return set
end

local FLOATS = words "FLOAT FLOAT4 FLOAT8 DOUBLE REAL BINARY_FLOAT BINARY_DOUBLE DECIMAL NUMERIC"
local NO_PRIMARY_TYPES =
  words "NVARCHAR NCHAR TEXT CLOB BLOB BYTES VARBYTES JSON JSONB ARRAY MAP INET INTERVAL UUID"
local NO_TAG_TYPES = words "TIMESTAMP TIMESTAMPTZ NVARCHAR GEOMETRY DATE TIME"
local MOST_TAGS, MOST_PRIMARY_TAGS, LONGEST = 132, 4, 128

local function given(value)
  return value ~= json.null and value or nil
end

local function columns_of(source)
  local columns = {}
  for position, column in ipairs(source.columns) do
    local type = given(column.columnType) or column.sourceColumnType
    columns[#columns + 1] = column.isChecked ~= false and {
      order = given(column.columnOrder) or position,
      name = column.columnName,
      type = type,
      base = type:match("^[%w_]+"):upper(),
      length = tonumber(type:match "%((%d+)%)"),
      nullable = column.nullAble ~= false,
      is_time = column.isTs == true,
      is_tag = column.isTag == true,
      is_primary = column.isPrimaryTag == true,
    } or nil
  end
  table.sort(columns, function(a, b) return a.order < b.order end)
  return columns
end

local function definition(column)
  local constraint = column.nullable and "" or " NOT NULL"
  return sql.quote_name(column.name) .. " " .. column.type .. constraint
end

local function key_list(key)
  local names = {}
  for index, column in ipairs(key.columns) do
    names[index] = column.columnName
  end
  return sql.name_list(names)
end

local function relational(source, options)
  local parts = {}
  for index, column in ipairs(columns_of(source)) do
    parts[index] = definition(column)
  end
  if given(source.primaryKey) and options.primaryKey ~= false then
    parts[#parts + 1] = "PRIMARY KEY " .. key_list(source.primaryKey)
  end
  for _, index in ipairs(options.index ~= false and given(source.indexes) or {}) do
    parts[#parts + 1] = ("INDEX %s %s"):format(sql.quote_name(index.indexName), key_list(index))
  end
  return ("CREATE TABLE %s (%s)")
    :format(sql.quote_name(source.tableName), table.concat(parts, ", "))
end

local function choose_primary(tags)
  local count = 0
  for _, tag in ipairs(tags) do
    tag.may_be_primary = not tag.nullable and not FLOATS[tag.base]
    tag.is_primary = tag.is_primary and tag.may_be_primary and count < MOST_PRIMARY_TAGS
    count = count + (tag.is_primary and 1 or 0)
  end
  for _, tag in ipairs(tags) do
    local too_long = tag.base == "VARCHAR" and (tag.length or 0) > LONGEST
    if tag.may_be_primary and not too_long and not tag.is_primary and count < MOST_PRIMARY_TAGS then
      tag.is_primary, count = true, count + 1
    end
  end
  if count == 0 then
    refuse(3006, "no tag can be a primary tag")
  end
end

local function tag_type(tag)
  if not tag.is_primary then
    return NO_TAG_TYPES[tag.base] and "VARCHAR" or tag.type
  elseif tag.base == "VARCHAR" then
    return ("VARCHAR(%d)"):format(math.min(tag.length or 64, LONGEST))
  end
  return NO_PRIMARY_TYPES[tag.base] and "VARCHAR(128)" or tag.type
end

local function time_series(source)
  local values, tags, tag_parts, primary = {}, {}, {}, {}
  for _, column in ipairs(columns_of(source)) do
    if column.is_time then
      table.insert(values, 1, sql.quote_name(column.name) .. " TIMESTAMPTZ NOT NULL")
    elseif not column.is_tag then
      values[#values + 1] = definition(column)
    elseif #column.name > LONGEST then
      refuse(3005, "a tag's name is too long")
    else
      tags[#tags + 1] = column
    end
  end
  if #tags == 0 then
    return nil
  elseif #tags > MOST_TAGS then
    refuse(3004, "too many tags")
  end
  choose_primary(tags)
  for index, tag in ipairs(tags) do
    tag.type = tag_type(tag)
    tag_parts[index], primary[#primary + 1] = definition(tag), tag.is_primary and tag.name or nil
  end
  return ("CREATE TABLE %s (%s) TAGS (%s) PRIMARY TAGS %s"):format(sql.quote_name(source.tableName),
    table.concat(values, ", "), table.concat(tag_parts, ", "), sql.name_list(primary))
end

local function create_database(name, database, is_series)
  if not is_series then
    return "CREATE DATABASE " .. sql.quote_name(name)
  end
  return "CREATE TS DATABASE " .. sql.quote_name(name)
    .. (given(database.retentions) and " RETENTIONS " .. database.retentions or "")
    .. (given(database.interval) and " PARTITION INTERVAL " .. database.interval or "")
end

return function(request, settings)
  local database, is_series = request.sourceDb, request.isTimeSeries == true
  local name = settings.keeps_case and database.name or database.name:upper()
  local script = { dbName = name, table = {}, view = {} }
  script.createDb = create_database(name, database, is_series)
  for _, key in ipairs(data.names(database.tableMap)) do
    local make = is_series and time_series or relational
    script.table[key] = make(database.tableMap[key], given(request.metadata) or {})
  end
  for key, statement in pairs(settings.previews or {}) do
    script.table[key] = script.table[key] and statement or nil
  end
  return script
end
