-- ClickHouse's dialect of the SQL reader.
local base = require "kdts.connectors.source.base"
local core = require "kdts.core"
local data = require "kdts.base.data"
local keys = require "kdts.connectors.clickhouse.keys"
local select = require "kdts.connectors.sql.select"
local syntax = require "kdts.connectors.clickhouse.syntax"
local types = require "kdts.connectors.clickhouse.types"

local reads = { syntax = syntax, no_row = "0" }

local SECONDS_PER_DAY = 86400

function reads:start(request)
  return self.session:read(request.sql, request.wire)
end

function reads:rehearse(request)
  self:start(request):read(core.batch(#request.wire + 1))
end

function reads.from(_, source_table)
  local details = source_table.details
  return details.from or syntax.quote_name(source_table.name) .. (details.final and " FINAL" or "")
end

function reads:names_of(query)
  return self.session:names_of(query)
end

function reads:try_sql(source_table, sql)
  return self.session:types_of({ sql }, self:from(source_table))[1]
end

function reads.type_of_sql(_, _, sql, reported)
  return types.column(sql, reported)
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
function reads:conditions(selection)
  local range = selection.range
  if not range then return select.conditions(syntax, selection) end
  local name = syntax.quote_name(range.column)
  local known = types.of(self:try_sql(selection.table, name))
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

function reads:cut(selection, rows)
  return keys.cut(self.session, selection.table.details, self:from(selection.table),
    self:conditions(selection), rows)
end

---Types are asked for afresh, since the bytes of a column that was altered would be misread.
function reads:select_list(selection)
  local expressions, wires, aliases = {}, {}, {}
  for slot, field in ipairs(selection.fields) do expressions[slot] = select.field(syntax, field) end
  for slot, native in ipairs(self.session:types_of(expressions, self:from(selection.table))) do
    local known = types.of(native)
    aliases[slot], wires[slot] = "kdtslua_" .. slot, known.wire
    expressions[slot] = known.readable(expressions[slot]) .. " AS " .. aliases[slot]
  end
  return data.join(expressions, self.session.ROW_END), { wire = wires }, aliases
end

---A key need not be unique, and merges move rows about, so the values settle the order.
function reads.order(_, selection, _, aliases)
  return data.join(selection.table.details.sorting_key, aliases)
end

return reads
