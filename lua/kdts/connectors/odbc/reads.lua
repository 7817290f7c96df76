-- Describing, checking, cutting and reading a selection.
local base = require "kdts.connectors.source.base"
local chunks = require "kdts.connectors.sql.chunks"
local data = require "kdts.base.data"
local explain_error = require "kdts.connectors.source.explain_error"
local select = require "kdts.connectors.sql.select"

local reads = {}

local NO_ROW = "1 = 0"
local REFUSAL_HINT =
  'Leave it out with columns = { NAME = false }, or convert it: { NAME = { sql = "..." } }.'
-- The C driver's names, where they are not the kind's own.
local FORMS = { time = "duration", uuid = "text", json = "text" }

---@param template? string
---@param value string
---@return string
local function fill(template, value)
  return (string.gsub(template or "%s", "%%s", function() return value end))
end

---@param session kdts.OdbcSession
---@param source_table kdts.SourceTable
---@param sql string
---@return kdts.OdbcMapping
local function map_expression(session, source_table, sql)
  local dialect = session.dialect
  local enclosed = select.field(dialect.syntax, { sql = sql })
  -- WHERE refuses aggregate and window functions, which would merge rows or vary with the chunks.
  local statement =
    select.statement({ enclosed }, source_table.details.from, { NO_ROW, enclosed .. " IS NULL" })
  local subject = explain_error.expression(source_table, sql)
  local field = explain_error.rehearse(subject, session.connection, { sql = statement })[1]
  local name, size, digits = field.type:match "^(.*)%((%d+),(%-?%d+)%)$"
  return dialect.map(
    dialect.described(name:lower(), math.tointeger(size) or 0, math.tointeger(digits) or 0))
end

---@param session kdts.OdbcSession
---@param source_table kdts.SourceTable
---@param sql string
---@return kdts.SourceColumn
function reads.describe(session, source_table, sql)
  local mapping = map_expression(session, source_table, sql)
  return { name = sql, native = mapping.native, type = mapping.type, nullable = true }
end

---@param session kdts.OdbcSession
---@param query string
---@return string[]
function reads.outputs(session, query)
  local statement = select.statement({ "*" }, query .. " q", { NO_ROW })
  local fields =
    explain_error.rehearse("the query " .. query, session.connection, { sql = statement })
  return data.pluck(fields, "name")
end

---@param session kdts.OdbcSession
---@param selection kdts.Selection
---@param field table
---@return kdts.OdbcMapping
local function mapping_of(session, selection, field)
  local name = selection.table.name
  local mapping = field.sql and map_expression(session, selection.table, field.sql)
    or selection.table.details.mappings[field.column]
    or base.refuse(("%s has no column %s"):format(name, field.column))
  if mapping.refusal then
    base.refuse(("%s.%s (%s) cannot be read: %s"):format(name, field.column or field.sql,
      mapping.native, mapping.refusal), REFUSAL_HINT)
  end
  return mapping
end

---Neither system promises an order that was not asked for, and a resumed read needs one.
---@param dialect kdts.OdbcDialect
---@param details table
---@param sortable integer[] positions in the select list
---@return string
local function order_by(dialect, details, sortable)
  local terms = {}
  for index, name in ipairs(details.key or {}) do
    terms[index] = dialect.syntax.quote_name(name)
  end
  if not details.key then
    terms = dialect.row_address and not details.is_view and { dialect.row_address } or sortable
  end
  return terms[1] and " ORDER BY " .. table.concat(terms, ", ") or ""
end

---@param session kdts.OdbcSession
---@param selection kdts.Selection
---@param condition? string
---@return kdts.DriverOptions
local function request_for(session, selection, condition)
  local syntax, details = session.dialect.syntax, selection.table.details
  local expressions, forms, sortable, seen = {}, {}, {}, {}
  for slot, field in ipairs(selection.fields) do
    local mapping = mapping_of(session, selection, field)
    local sql, kind = fill(mapping.read, select.field(syntax, field)), mapping.type.kind
    -- The alias keeps ORDER BY on the table's own columns.
    expressions[slot] = ("%s AS %s"):format(sql, syntax.quote_name("slot " .. slot))
    forms[slot] = kind == "float" and kind .. mapping.type.bits or FORMS[kind] or kind
    sortable[#sortable + 1] = field.column and not (mapping.unsortable or seen[sql]) and slot or nil
    seen[sql] = true
  end
  local conditions = select.conditions(syntax, selection)
  conditions[#conditions + 1] = condition
  local statement = select.statement(expressions, details.from, conditions)
  return { sql = statement .. order_by(session.dialect, details, sortable), forms = forms }
end

---@param session kdts.OdbcSession
---@param selection kdts.Selection
function reads.check(session, selection)
  local request = request_for(session, selection, NO_ROW)
  explain_error.rehearse(explain_error.selection(selection), session.connection, request)
end

---The columns at the key's start that have exact literals.
---@param syntax kdts.SqlSyntax
---@param details table
---@return kdts.KeyPart[]
local function key_parts(syntax, details)
  local parts = {}
  for index, name in ipairs(details.key or {}) do
    local mapping, sql = details.mappings[name], syntax.quote_name(name)
    if not mapping.literal or mapping.refusal then
      break
    end
    parts[index] = {
      sql = sql,
      nullable = false,
      probe = ("%s AS %s"):format(fill(mapping.probe or mapping.read, sql),
        syntax.quote_name("part " .. index)),
      literal = function(text) return fill(mapping.literal, tostring(text)) end,
    }
  end
  return parts
end

---@param skipped integer
---@param count integer
---@return string
local function standard_page(skipped, count)
  return ("OFFSET %d ROWS FETCH NEXT %d ROWS ONLY"):format(skipped, count)
end

---Gives the integers of a counting key as such.
---@param session kdts.OdbcSession
---@param counts boolean
---@return fun(sql: string): table[]
local function key_query(session, counts)
  return function(sql)
    local rows = session:query(sql)
    for _, row in ipairs(counts and rows or {}) do
      for index, text in ipairs(row) do
        row[index] = math.tointeger(text) or text
      end
    end
    return rows
  end
end

---@param session kdts.OdbcSession
---@param selection kdts.Selection
---@param rows integer
---@return kdts.Chunk[]
function reads.chunks(session, selection, rows)
  local details, list = selection.table.details, { {} }
  local parts = key_parts(session.dialect.syntax, details)
  if selection.ordered or not parts[1] then
    return list
  end
  local counts = #details.key == 1 and details.mappings[details.key[1]].type.kind == "int"
  for position, condition in ipairs(chunks.cut({
    parts = parts, from = details.from, query = key_query(session, counts), counts = counts,
    page = standard_page, estimated_rows = selection.table.estimated_rows,
  }, rows)) do
    list[position] = { condition = condition }
  end
  return list
end

---@param session kdts.OdbcSession
---@param selection kdts.Selection
---@param chunk? kdts.Chunk
---@return kdts.Cursor
function reads.read(session, selection, chunk)
  return base.cursor(session.connection, request_for(session, selection, chunk and chunk.condition))
end

return reads
