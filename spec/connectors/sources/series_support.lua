-- What the specs of the time-series sources share.
local data = require "kdts.base.data"
local support = require "spec.connectors.sources.support"

local series = data.overlay(support)

---With the same rules for every table.
function series.read_options(rules)
  rules = rules or {}
  return {
    rules_for = function() return rules end,
    listed = {},
    named = {},
    defaults = rules,
    engine = "timeseries",
  }
end

function series.names(source)
  local names = {}
  for index, listed in ipairs(source:list_tables(series.read_options())) do
    names[index] = listed.name
  end
  return names
end

function series.selection(source, name, extra, rules)
  local selection = { table = source:inspect({ name }, series.read_options(rules))[1], fields = {} }
  for slot, column in ipairs(selection.table.columns) do
    selection.fields[slot] = { column = column.name }
  end
  return data.overlay(selection, extra)
end

function series.rows(source, name, extra, rules)
  return support.read(source, series.selection(source, name, extra, rules))
end

function series.range(column, from, to)
  return { range = { column = column, from = from and { instant = from }, to = { instant = to } } }
end

return series
