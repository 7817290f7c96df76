-- Transfers from the sources that are read with a SELECT.
local address = require "kdts.convert.address"
local columns = require "kdts.convert.columns"
local data = require "kdts.base.data"
local sql = require "kdts.convert.sql"
local target = require "kdts.convert.target"

---@class kdts.ImportSelect
---@field table? string as it is written
---@field items? string[] each may be a list with commas
---@field where? string
---@field split_by? string
---@field query? string in place of the others
---@field from? string
---@field to? string

local selects = {}

local HAS_SCHEMAS = data.set { "postgresql", "sqlserver", "kaiwudb" }

---@param task kdts.ImportTask
---@param lists string[]
---@param into kdts.ImportTarget
---@return table rules
local function column_rules(task, lists, into)
  local items, names, has_star = {}, {}, false
  for _, list in ipairs(lists) do
    for _, text in ipairs(sql.split(list, task.scheme)) do
      has_star = has_star or text == "*"
      items[#items + 1] = text ~= "*" and sql.item(text, task.scheme) or nil
    end
  end
  for index, item in ipairs(items) do
    local written = item.alias or item.column and item.sql or "column_" .. index
    names[index] = sql.name(written, target.folding(task))
  end
  if has_star or not items[1] then
    if into.columns[1] then
      task:note("warning", "The job fills %s by position from *. The recipe keeps the source's "
        .. "names: rename those that differ, in `columns`.", table.concat(into.columns, ", "))
    end
    return data.overlay(columns.rules(task, items, names), { only = {} })
  end
  return columns.rules(task, items, into.columns[1] and into.columns or names)
end

---@param task kdts.ImportTask
---@param select kdts.ImportSelect
---@param into kdts.ImportTarget
---@return kdts.ImportSelect select, table? rules
local function from_query(task, select, into)
  local simple = sql.select(select.query, task.scheme)
  if select.where then task:note("lost", "`where`, which is ignored beside a query") end
  if simple then return data.overlay(select, { where = false }, simple) end
  if task.for_kdts and select.table then
    task:note("warning", "Beside read.sql, `only` must name columns of the source table.")
    return { table = select.table }, { only = into.columns, read = { sql = select.query } }
  end
  local view = (into.name or "query") .. "_source"
  local list = into.columns[1] and (" (%s)"):format(table.concat(into.columns, ", ")) or ""
  task:note("todo", "The query is more than columns of one table, so the recipe reads a view. "
    .. "Create it on the source: CREATE VIEW %s%s AS %s", view, list, select.query)
  return { table = view, items = into.columns }
end

---@param task kdts.ImportTask
---@param source kdts.ImportAddress?
---@param select kdts.ImportSelect
---@param into kdts.ImportTarget
---@param more? table rules
function selects.add(task, source, select, into, more)
  local own
  if select.query then select, own = from_query(task, select, into) end
  local name, schema = sql.table_name(select.table, task.scheme)
  local rules = data.overlay(target.rules(into, name), { where = select.where or nil, read = {} },
    own or column_rules(task, select.items or {}, into))
  rules.read.split_by = select.split_by and sql.name(select.split_by, task.scheme)
  if HAS_SCHEMAS[task.scheme] then
    rules.read.schema = schema
  elseif schema and source then
    source = data.overlay(source, { database = schema })
  elseif schema then
    task:note("todo", 'Name the database "%s" in the URL of the source.', schema)
  end
  task:add({
    source = address.format(source), table = name, rules = rules, from = select.from,
    to = select.to,
  }, more)
end

return selects
