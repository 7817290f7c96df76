-- Reads one table of a source that takes the recipe's rules, with no target.
local data = require "kdts.base.data"
local sources = require "kdts.connectors.sources"
local support = require "spec.connectors.sources.support"
local url = require "kdts.base.url"

local reading = {}

---The source, and a checked selection of every column with `extra` laid over it.
function reading.select(address, name, rules, extra)
  rules = rules or {}
  local source = sources.open(url.parse(address))
  local read_options = { rules_for = function() return rules end, engine = "relational" }
  local selection =
    { table = source:inspect({ name }, read_options)[1], fields = {}, read = rules.read }
  for slot, column in ipairs(selection.table.columns) do
    selection.fields[slot] = { column = column.name }
  end
  selection = data.overlay(selection, extra)
  source:check(selection)
  return source, selection
end

function reading.rows(...)
  local source, selection = reading.select(...)
  return support.read(source, selection)
end

---The first slot of every row, chunk after chunk, and the number of chunks. The source's own
---count must agree.
function reading.in_chunks(rows, ...)
  local source, selection = reading.select(...)
  local chunks, firsts = source:chunks(selection, rows), {}
  for _, chunk in ipairs(chunks) do
    for _, row in ipairs((support.read(source, selection, chunk))) do
      firsts[#firsts + 1] = row[1]
    end
  end
  local counted = source.count and source:count(selection)
  assert(not counted or counted == #firsts, ("%s counted, %d read"):format(counted, #firsts))
  return firsts, #chunks
end

function reading.range(column, from, to)
  local function bound(text) return text and { instant = text, wall = text } end
  return { range = { column = column, from = bound(from), to = bound(to) } }
end

return reading
