-- What the PostgreSQL, KaiwuDB and SQLite sources share: checking, cutting and reading a selection.
local base = require "kdts.connectors.source.base"
local chunks = require "kdts.connectors.sql.chunks"
local core = require "kdts.core"
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local explain_error = require "kdts.connectors.source.explain_error"
local select = require "kdts.connectors.sql.select"
local syntax = require "kdts.connectors.sql.syntax"

---The `details` of their tables.
---@class kdts.SqlDetails
---@field from string
---@field label string the quoted name that qualifies its columns
---@field casts table<string, string> by column: a format for SQL whose value arrives whole
---@field key? string[] the columns to cut on; none can be NULL, unless it stands alone
---@field key_is_nullable? boolean
---@field key_counts? boolean as `counts` of kdts.ChunkKey
---@field order? string[] the columns to sort by, if not `key`

---@class kdts.SqlReader: kdts.BaseSource
---@field connection kdts.Connection
---@field syntax kdts.SqlSyntax
---@field hints table<string, string> by the server's code
---@field no_limit string ends each read
---@field binary? boolean whether to read by binary COPY
---@field key_part fun(self, sql: string, column?: kdts.SourceColumn): string, fun(value): string
---@field type_of_sql fun(self, table: kdts.SourceTable, sql: string): kdts.SourceColumn, string?
---@field casts_sql? boolean whether `type_of_sql` may give a cast
local Reader = { hints = {}, no_limit = "" }

---@generic T
---@param value T?
---@param err? kdts.Error
---@return T
function Reader:checked(value, err)
  if err then
    err.hint = err.hint or self.hints[err.code]
  end
  return errors.check("source", value, err)
end

---@param sql string
---@return table[]
function Reader:query(sql)
  return self:checked(self.connection:query(sql))
end

---@param sql string
function Reader:execute(sql)
  self:checked(self.connection:execute(sql))
end

function Reader:describe(source_table, sql)
  local enclosed = select.field(self.syntax, { sql = sql })
  return explain_error.on(explain_error.expression(source_table, sql), function()
    -- WHERE refuses aggregate and window functions, which would merge rows or vary with the chunks.
    self:query(select.statement({}, source_table.details.from, { enclosed .. " IS NULL" })
      .. " LIMIT 0")
    return data.overlay((self:type_of_sql(source_table, enclosed)), { name = sql, nullable = true })
  end)
end

function Reader:outputs(query)
  return explain_error.on("the query " .. query, function()
    local sql = ("SELECT * FROM %s q LIMIT 0"):format(query)
    local names = data.pluck(self:checked(self.connection:start_read { sql = sql }), "name")
    local batch <close> = core.batch(#names)
    self:checked(self.connection:read(batch))
    return names
  end)
end

---@param selection kdts.Selection
---@return string[]
function Reader:select_list(selection)
  local list = {}
  for slot, field in ipairs(selection.fields) do
    local sql, cast = select.field(self.syntax, field), selection.table.details.casts[field.column]
    if field.sql and self.casts_sql then
      local _
      _, cast = self:type_of_sql(selection.table, sql)
    end
    list[slot] = cast and cast:gsub("%%s", function() return sql end) or sql
  end
  return list
end

---@param selection kdts.Selection
---@return string[]
function Reader:conditions(selection)
  return select.conditions(self.syntax, selection)
end

function Reader:check(selection)
  explain_error.on(explain_error.selection(selection), function()
    return self:query(select.statement(self:select_list(selection), selection.table.details.from,
      self:conditions(selection)) .. " LIMIT 0")
  end)
end

---With its table's name, since in ORDER BY a bare one would mean the result's column, as cast.
---@param details kdts.SqlDetails
---@param name string
---@return string
local function qualified(details, name)
  return details.label .. "." .. syntax.quote_name(name)
end

---@param source_table kdts.SourceTable which has a key
---@return kdts.ChunkKey
function Reader:chunk_key(source_table)
  local details, columns, parts = source_table.details, data.by_name(source_table.columns), {}
  for position, name in ipairs(details.key) do
    local sql = qualified(details, name)
    local probe, literal = self:key_part(sql, columns[name])
    parts[position] = { sql = sql, nullable = false, probe = probe, literal = literal }
  end
  local without_nulls = details.key_is_nullable
    and ("(%s) AS %s"):format(select.statement({ parts[1].sql }, details.from,
      { parts[1].sql .. " IS NOT NULL" }), details.label)
  return {
    parts = parts,
    from = without_nulls or details.from,
    query = function(sql) return self:query(sql) end,
    estimated_rows = source_table.estimated_rows,
    counts = details.key_counts,
    row_values = #parts > 1,
  }
end

---A filter that keeps few rows is best left to whichever index the server picks for it.
---@param selection kdts.Selection
---@param rows integer
---@return boolean
function Reader:is_filtered_to_one_chunk(selection, rows)
  local conditions = self:conditions(selection)
  local statement = select.statement({}, selection.table.details.from, conditions)
  return #conditions > 0 and #self:query(statement .. " LIMIT 1 OFFSET " .. rows) == 0
end

function Reader:chunks(selection, rows)
  local details = selection.table.details
  if not details.key or selection.ordered or self:is_filtered_to_one_chunk(selection, rows) then
    return { { whole = true } }
  end
  local key, list = self:chunk_key(selection.table), {}
  for position, condition in ipairs(chunks.cut(key, rows)) do
    list[position] = { condition = condition }
  end
  if list[1] and details.key_is_nullable then
    list[#list + 1] = { condition = key.parts[1].sql .. " IS NULL" }
  end
  return list[1] and list or { { whole = true } }
end

---A chunk is sorted so that it comes in the same order each time. A whole scan needs no order.
---@param selection kdts.Selection
---@param chunk? kdts.Chunk
---@return string
local function order_clause(selection, chunk)
  local details, names = selection.table.details, {}
  local order = selection.ordered and selection.table.primary_key or details.order or details.key
  for position, name in ipairs((chunk or selection.ordered) and order or {}) do
    names[position] = qualified(details, name)
  end
  return names[1] and " ORDER BY " .. table.concat(names, ", ") or ""
end

function Reader:read(selection, chunk)
  local conditions, connection = self:conditions(selection), self.connection
  conditions[#conditions + 1] = chunk and chunk.condition
  local sql = select.statement(self:select_list(selection), selection.table.details.from,
    conditions) .. order_clause(selection, chunk) .. self.no_limit
  self:checked(connection:start_read { sql = sql, copy = self.binary })
  return { read = function(_, batch) return self:checked(connection:read(batch)) end }
end

function Reader:greatest(selection, column)
  local is_time = data.by_name(selection.table.columns)[column].type.kind ~= "int"
  local name = (is_time and self.syntax.time_column or self.syntax.quote_name)(column)
  return self:query(select.statement({ ("max(%s)"):format(name) }, selection.table.details.from,
    self:conditions(selection)))[1][1]
end

function Reader:close()
  self.connection:close()
end

---@param fields table
---@return table class
function Reader.class(fields)
  return base.class(data.overlay(Reader, fields))
end

return Reader
