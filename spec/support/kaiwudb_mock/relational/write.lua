-- INSERT, UPSERT, UPDATE and DELETE on relational tables.
local fault = require "spec.support.kaiwudb_mock.fault"
local catalog = require "spec.support.kaiwudb_mock.catalog"
local normal_json = require "spec.support.kaiwudb_mock.relational.json"
local query = require "spec.support.kaiwudb_mock.query"
local sql = require "spec.support.kaiwudb_mock.sql"
local storage = require "spec.support.kaiwudb_mock.storage"

local write = {}

local COMMA = { [","] = true }

local function check_width(column, length)
  local type = column.type
  local message = 'value too long for type %s (column "%s")'
  fault.unless(length <= (type.width or length), "22001", message, type.name, column.name)
end

local function stored_value(column, text, is_raw)
  local family = column.type.family
  if family == "bytes" then
    return is_raw and storage.bytes(text) or storage.text(text)
  elseif family == "text" then
    check_width(column, fault.unless(utf8.len(text), "22021", "invalid UTF-8 sequence"))
  elseif is_raw then
    fault.unmodelled("binary values of type " .. column.type.name)
  elseif family == "json" then
    text = normal_json(text)
  elseif family == "array" then
    text = text:gsub('([{,])"NULL"%f[,}]', "%1NULL") -- KaiwuDB overlooks these quotes
  end
  return storage.text(text)
end

local function read_value(session, cursor, column)
  local tokens = cursor:up_to(COMMA)
  if #tokens == 1 then
    local parameter, token = query.parameter(session, tokens[1]), tokens[1]
    if parameter then
      return parameter.value and stored_value(column, parameter.value, parameter.binary) or "NULL"
    elseif sql.text(token) then
      return stored_value(column, sql.text(token))
    elseif column.type.family == "text" and tonumber(token) then
      fault.raise("42804", 'value type int doesn\'t match type of column "%s"', column.name)
    end
  end
  return (query.translate(session, tokens))
end

local function read_rows(session, cursor, columns)
  local rows = {}
  repeat
    local count = 0
    rows[#rows + 1] = table.concat(
      cursor:list(function()
        count = count + 1
        fault.unless(columns[count], "42601", "INSERT has more expressions than target columns")
        return read_value(session, cursor, columns[count])
      end),
      ","
    )
  until not cursor:accept(",")
  return rows
end

-- `rows` holds the values of each row, joined by commas.
function write.values(rows) return "VALUES (" .. table.concat(rows, "),(") .. ")" end

function write.insert_text(relation, columns, source)
  return ("INSERT INTO %s (%s) %s"):format(relation.stored, storage.column_names(columns), source)
end

local function overwrite(relation, columns)
  local assignments = storage.list(
    columns,
    function(column)
      return ("%s = excluded.%s"):format(storage.name(column.name), storage.name(column.name))
    end
  )
  local key = storage.column_names(relation.primary_key.columns)
  return (" ON CONFLICT (%s) DO UPDATE SET %s "):format(key, assignments)
end

function write.insert(session, cursor, relation)
  local columns = catalog.target_columns(cursor, relation)
  local source = cursor:accept("values") and write.values(read_rows(session, cursor, columns)) or ""
  if cursor.tokens[1] == "upsert" and relation.primary_key then
    source = source .. overwrite(relation, columns)
  end
  source = source .. " " .. query.translate(session, cursor:rest())
  return session.storage:run(write.insert_text(relation, columns, source))
end

function write.change(session, cursor, relation)
  local verb = cursor.tokens[1] == "update" and "UPDATE" or "DELETE FROM"
  local rest = query.translate(session, cursor:rest())
  return session.storage:run(("%s %s %s"):format(verb, relation.stored, rest))
end

return write
