-- Describing, checking, cutting and reading a selection.
local base = require "kdts.connectors.source.base"
local core = require "kdts.core"
local data = require "kdts.base.data"
local explain_error = require "kdts.connectors.source.explain_error"
local keys = require "kdts.connectors.clickhouse.keys"
local select = require "kdts.connectors.sql.select"
local syntax = require "kdts.connectors.clickhouse.syntax"
local types = require "kdts.connectors.clickhouse.types"

local reads = {}

local SECONDS_PER_DAY = 86400

---@param selection kdts.Selection|{ table: kdts.SourceTable }
---@return string
local function from_of(selection)
  local details = selection.table.details
  return details.from
    or syntax.quote_name(selection.table.name) .. (details.final and " FINAL" or "")
end

---@param session kdts.ClickhouseSession
---@param source_table kdts.SourceTable
---@param sql string
---@return kdts.SourceColumn
function reads.describe(session, source_table, sql)
  return explain_error.on(explain_error.expression(source_table, sql), function()
    local enclosed, from = select.field(syntax, { sql = sql }), from_of { table = source_table }
    return types.column(sql, session:types_of({ enclosed }, from)[1])
  end)
end

---@param session kdts.ClickhouseSession
---@param query string
---@return string[]
function reads.outputs(session, query)
  return explain_error.on("the query " .. query, function() return session:names_of(query) end)
end

---The first day or second that is not before the bound.
---@param text string
---@param unit integer seconds
---@return integer
local function ceiling(text, unit)
  local whole, fraction = text:match "^([^.]*)%.?(%d*)$"
  local seconds = assert(core.parse_time(whole)).seconds + (fraction:find "[1-9]" and 1 or 0)
  return -(-seconds // unit)
end

---Days and seconds are compared as numbers: the server would wrap a bound outside their range.
---@param session kdts.ClickhouseSession
---@param selection kdts.Selection
---@return string[]
local function conditions_of(session, selection)
  local range = selection.range
  if not range then return select.conditions(syntax, selection) end
  local name = syntax.quote_name(range.column)
  local known = types.of(session:types_of({ name }, from_of(selection))[1])
  if known.bare:find "^DateTime64" then return select.conditions(syntax, selection) end
  local is_date = known.type.kind == "date"
  if not is_date and known.type.kind ~= "instant" then
    base.refuse(("--from and --to need a date or time column, and %s.%s is not one")
      :format(selection.table.name, range.column), "Choose the rows with `where` instead.")
  end
  local conditions = select.conditions(syntax, data.overlay(selection, { range = false }))
  for _, side in ipairs { { ">=", range.from }, { "<", range.to } } do
    local operator, bound = side[1], side[2]
    if bound then
      local count = is_date and ceiling(bound.wall, SECONDS_PER_DAY) or ceiling(bound.instant, 1)
      conditions[#conditions + 1] = ("toInt64(%s) %s %d"):format(name, operator, count)
    end
  end
  return conditions
end

---@param session kdts.ClickhouseSession
---@param selection kdts.Selection
---@param rows integer
---@return kdts.Chunk[]
function reads.chunks(session, selection, rows)
  local list = { { whole = true } }
  if selection.ordered then return list end
  local ranges = keys.cut(session, selection.table.details, from_of(selection),
    conditions_of(session, selection), rows)
  for index, condition in ipairs(ranges) do list[index] = { condition = condition } end
  return list
end

---Types are asked for afresh, since the bytes of a column that was altered would be misread.
---@param session kdts.ClickhouseSession
---@param selection kdts.Selection
---@return string[] expressions, string[] wires, string[] aliases
local function select_list(session, selection)
  local expressions, wires, aliases = {}, {}, {}
  for slot, field in ipairs(selection.fields) do expressions[slot] = select.field(syntax, field) end
  for slot, native in ipairs(session:types_of(expressions, from_of(selection))) do
    local known = types.of(native)
    aliases[slot], wires[slot] = "kdtslua_" .. slot, known.wire
    expressions[slot] = known.readable(expressions[slot]) .. " AS " .. aliases[slot]
  end
  return expressions, wires, aliases
end

---A key need not be unique, and merges move rows about, so the values settle the order.
---@param session kdts.ClickhouseSession
---@param selection kdts.Selection
---@param chunk? kdts.Chunk
---@return kdts.Cursor
function reads.read(session, selection, chunk)
  local expressions, wires, aliases = select_list(session, selection)
  local conditions = data.join(conditions_of(session, selection), chunk and chunk.condition)
  local order = data.join(selection.table.details.sorting_key, aliases)
  return session:start(expressions, wires, "FROM " .. from_of(selection)
    .. (#conditions > 0 and " WHERE " .. table.concat(conditions, " AND ") or "")
    .. (#order > 0 and " ORDER BY " .. table.concat(order, ", ") or ""))
end

---@param session kdts.ClickhouseSession
---@param selection kdts.Selection
function reads.check(session, selection)
  explain_error.on(explain_error.selection(selection), function()
    local cursor = reads.read(session, selection, { condition = "0" })
    return cursor:read(core.batch(#selection.fields + 1))
  end)
end

return reads
