-- Describing, checking, cutting and reading a selection.
local base = require "kdts.connectors.source.base"
local chunks = require "kdts.connectors.sql.chunks"
local data = require "kdts.base.data"
local explain_error = require "kdts.connectors.source.explain_error"
local keys = require "kdts.connectors.mysql.keys"
local select = require "kdts.connectors.sql.select"
local syntax = require "kdts.connectors.mysql.syntax"
local types = require "kdts.connectors.mysql.types"

local reads = {}

---Has the server parse a statement without running it.
---@param session kdts.MysqlSession
---@param request kdts.DriverOptions
---@param subject string
---@return { name: string, type: string }[]
local function prepare(session, request, subject)
  request.prepare_only = true
  return explain_error.rehearse(subject, session.connection, request)
end

---@param session kdts.MysqlSession
---@param source_table kdts.SourceTable
---@param sql string
---@return string native, string charset
local function type_of_expression(session, source_table, sql)
  local enclosed, from = select.field(syntax, { sql = sql }), keys.from(source_table)
  -- WHERE refuses aggregate and window functions, which would merge rows or vary with the chunks.
  local statement = select.statement({ enclosed }, from, { enclosed .. " IS NULL" })
  local subject = explain_error.expression(source_table, sql)
  local native = prepare(session, { sql = statement }, subject)[1].type
  local charset = ("CHARSET(MAX(IF(1, %s, NULL)))"):format(enclosed)
  local is_text = types.of(native).kind == "text"
  return native,
    is_text and session:query(select.statement({ charset }, from, { "1 = 0" }))[1][1] or "binary"
end

---@param session kdts.MysqlSession
---@param source_table kdts.SourceTable
---@param sql string
---@return kdts.SourceColumn
function reads.describe(session, source_table, sql)
  local native = type_of_expression(session, source_table, sql)
  return { name = sql, native = native, type = types.of(native), nullable = true }
end

---@param session kdts.MysqlSession
---@param query string
---@return string[]
function reads.outputs(session, query)
  return data.pluck(prepare(session, { sql = query:sub(2, -2) }, "the query " .. query), "name")
end

---@param session kdts.MysqlSession
---@param selection kdts.Selection
---@return string[] expressions the fields, then a `types.witness` for each that needs one
---@return integer[] witnessed the slots of those fields
local function select_list(session, selection)
  local columns = data.by_name(selection.table.columns)
  local expressions, witnesses, witnessed = {}, {}, {}
  for slot, field in ipairs(selection.fields) do
    local sql = select.field(syntax, field)
    local native, charset
    if field.sql then
      native, charset = type_of_expression(session, selection.table, field.sql)
    elseif columns[field.column] then
      native, charset = columns[field.column].native, selection.table.details.charsets[field.column]
    end
    expressions[slot] = native and types.readable(sql, native) or sql
    if types.may_substitute(charset) then
      witnesses[#witnesses + 1], witnessed[#witnessed + 1] = types.witness(sql, charset), slot
    end
  end
  return data.join(expressions, witnesses), witnessed
end

---@param session kdts.MysqlSession
---@param selection kdts.Selection
---@param chunk kdts.Chunk
---@return kdts.DriverOptions
local function request_for(session, selection, chunk)
  local expressions, witnessed = select_list(session, selection)
  local conditions = select.conditions(syntax, selection)
  conditions[#conditions + 1] = chunk.condition
  local from, order = keys.from(selection.table, chunk.index), ""
  if selection.ordered then
    from, order = keys.in_order(selection.table)
  end
  return {
    sql = select.statement(expressions, from, conditions) .. order,
    witnessed = witnessed,
  }
end

---@param session kdts.MysqlSession
---@param selection kdts.Selection
function reads.check(session, selection)
  prepare(session, request_for(session, selection, {}), explain_error.selection(selection))
end

---A filter that keeps few rows is best left to whichever index the server picks for it.
---@param session kdts.MysqlSession
---@param selection kdts.Selection
---@param rows integer
---@return boolean
local function is_filtered_to_one_chunk(session, selection, rows)
  local conditions = select.conditions(syntax, selection)
  local statement = select.statement({}, keys.from(selection.table), conditions)
  return #conditions > 0 and #session:query(statement .. " LIMIT 1 OFFSET " .. rows) == 0
end

---@param session kdts.MysqlSession
---@param selection kdts.Selection
---@param rows integer
---@return kdts.Chunk[]
function reads.chunks(session, selection, rows)
  assert(rows >= 1, "a chunk has at least one row")
  local key, list = selection.table.details.key, { {} }
  if key and not selection.ordered and not is_filtered_to_one_chunk(session, selection, rows) then
    for position, condition in ipairs(chunks.cut(keys.chunk_key(session, selection.table), rows)) do
      list[position] = { index = key.index, condition = condition }
    end
  end
  return list
end

---@param session kdts.MysqlSession
---@param selection kdts.Selection
---@param chunk? kdts.Chunk
---@return kdts.Cursor
function reads.read(session, selection, chunk)
  return base.cursor(session.connection, request_for(session, selection, chunk or {}))
end

---@param session kdts.MysqlSession
---@param selection kdts.Selection
---@param column string
---@return any
function reads.greatest(session, selection, column)
  return session:query(select.statement({ ("MAX(%s)"):format(syntax.quote_name(column)) },
    keys.from(selection.table), select.conditions(syntax, selection)))[1][1]
end

return reads
