-- Cutting and reading a selection. The REST service ends a reply as if it were whole both at its
-- row limit and when the query fails halfway, so each reply is held against a count.
local base = require "kdts.connectors.source.base"
local catalogue = require "kdts.connectors.tdengine.catalogue"
local core = require "kdts.core"
local data = require "kdts.base.data"
local explain_error = require "kdts.connectors.source.explain_error"
local fragment = require "kdts.rules.sql_fragment"
local select = require "kdts.connectors.sql.select"
local spans = require "kdts.connectors.series.spans"
local sql_lexer = require "kdts.rules.sql_lexer"

local reads = {}

-- A piece may have twice as many, which is within version 2's default limit of 10,240.
local PAGE_ROWS = 5000
local DIALECT = sql_lexer.dialects.tdengine
local FLOATS = data.set { "single", "float" }
local SHORT_HINT = catalogue.LIMIT_HINT .. " It also sends no NaN or infinity."

---@param session kdts.TdengineSession
---@param selection kdts.Selection
---@param list string[]
---@param span kdts.Span
---@return string
local function statement(session, selection, list, span)
  local conditions = spans.conditions(span, session:quote(selection.table.roles.time))
  conditions[#conditions + 1] = selection.where and fragment.enclose(selection.where, DIALECT)
  return select.statement(list, session:table_name(selection.table.name), conditions)
end

---@param selection kdts.Selection
---@return kdts.Span
local function range_of(selection)
  return spans.of_range(selection.range, selection.table.details.digits)
end

---@param session kdts.TdengineSession
---@param selection kdts.Selection
---@return kdts.SpanProbe
local function probe(session, selection)
  local function ask(list, span)
    return session:query(statement(session, selection, list, span), selection.read)[1] or {}
  end
  local function epoch(time)
    if type(time) ~= "string" then return time end
    return spans.of_range({ from = core.parse_time(time) }, selection.table.details.digits).first
  end
  local time = session:quote(selection.table.roles.time)
  return {
    count = function(span) return ask({ "COUNT(*)" }, span)[1] or 0 end,
    extent = function(span)
      local row = ask({ "FIRST(" .. time .. ")", "LAST(" .. time .. ")" }, span)
      return epoch(row[1]), epoch(row[2])
    end,
  }
end

---@param session kdts.TdengineSession
---@param selection kdts.Selection
local function check_readable(session, selection)
  local source_table = selection.table
  if selection.range and selection.range.column ~= source_table.roles.time then
    base.refuse(('table "%s": --from and --to apply only to its first column, "%s"')
      :format(source_table.name, source_table.roles.time), "Choose the rows with `where` instead.")
  end
  if session.has_adapter or (selection.read or {}).allow_rounding then return end
  for _, field in ipairs(selection.fields) do
    if FLOATS[source_table.details.slots[field.column]] then
      base.refuse(('table "%s": this server\'s HTTP service would round "%s" to 5 or 9 decimals')
        :format(source_table.name, field.column),
        "Read through taosAdapter (TDengine 2.4 on) or KDTS, or accept it with --allow-rounding.")
    end
  end
end

---@param session kdts.TdengineSession
---@param selection kdts.Selection
function reads.check(session, selection)
  check_readable(session, selection)
  if not selection.where then return end
  local sql = statement(session, selection, { session:quote(selection.table.roles.time) }, {})
  explain_error.on(explain_error.selection(selection),
    function() return session:query(sql .. " LIMIT 0") end)
end

---@param session kdts.TdengineSession
---@param selection kdts.Selection
---@param rows integer
---@return kdts.Chunk[]
function reads.chunks(session, selection, rows)
  if selection.ordered then return { { rows = 0 } } end
  return spans.cut(probe(session, selection), range_of(selection), rows)
end

---@param session kdts.TdengineSession
---@param selection kdts.Selection
---@return { items: string[], slots: string[] } layout
---@return table<integer, true> counted the items that may hold what JSON cannot
local function layout_of(session, selection)
  local source_table, details = selection.table, selection.table.details
  local items, slots, counted = { session:quote(source_table.roles.time) }, {}, {}
  local is_tag, constants = data.set(source_table.roles.tags), {}
  for slot, field in ipairs(selection.fields) do
    local name, reading = assert(field.column), details.slots[field.column]
    if name == source_table.roles.time then
      slots[slot] = "instant 1"
    elseif name == "tbname" and not details.is_super then
      constants[#constants + 1] = slot
    else
      items[#items + 1] = name == "tbname" and name or session:quote(name)
      slots[slot] = reading .. " " .. #items
      counted[#items] = FLOATS[reading] and not is_tag[name] or nil
    end
  end
  for _, slot in ipairs(constants) do slots[slot] = "text " .. #items + 1 end
  return {
    format = "tdengine",
    items = items,
    slots = slots,
    tags = { "tbname" },
    constant = source_table.name,
    epoch_digits = details.digits,
  }, counted
end

---@param session kdts.TdengineSession
---@param selection kdts.Selection
---@param items string[]
---@param counted table<integer, true>
---@param span kdts.Span
---@return integer[]
local function least_of(session, selection, items, counted, span)
  local list, positions, least = { "COUNT(*)" }, { 1 }, {}
  for index, item in ipairs(items) do
    if counted[index] then
      list[#list + 1] = "COUNT(" .. item .. ")"
      positions[index] = #list
    end
  end
  local row = session:query(statement(session, selection, list, span), selection.read)[1] or {}
  for index in ipairs(items) do least[index] = row[positions[index]] or 0 end
  return least
end

---Version 2 can order a super table by time alone.
---@param session kdts.TdengineSession
---@param source_table kdts.SourceTable
---@return string
local function order_of(session, source_table)
  local details = source_table.details
  return " ORDER BY " .. table.concat(data.join(session:quote(source_table.roles.time),
    session.major > 2 and details.is_super and "tbname" or nil,
    details.second_key and session:quote(details.second_key)), ", ")
end

---@param session kdts.TdengineSession
---@param selection kdts.Selection
---@param chunk? kdts.Span
---@return kdts.Cursor
function reads.read(session, selection, chunk)
  check_readable(session, selection)
  local span, page = spans.overlap(range_of(selection), chunk), 0
  local pages = spans.is_empty(span) and {}
    or session.major == 2 and spans.cut(probe(session, selection), span, PAGE_ROWS) or { span }
  local layout, counted = layout_of(session, selection)
  return session.server:cursor(function()
    page = page + 1
    if not pages[page] then return nil end
    local part = spans.overlap(span, pages[page])
    local sql = statement(session, selection, layout.items, part)
      .. order_of(session, selection.table)
    return session:call(sql, selection.read),
      data.overlay(layout, { least = least_of(session, selection, layout.items, counted, part) })
  end, SHORT_HINT)
end

return reads
