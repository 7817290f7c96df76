-- Super tables and plain tables. A child table is a series of its super table.
local base = require "kdts.connectors.source.base"
local layout = require "kdts.connectors.series.layout"
local types = require "kdts.connectors.tdengine.types"

local catalogue = {}

catalogue.LIMIT_HINT = "Raise restfulRowLimit on the server, and see its log for a failed query."

local DIGITS = { ms = 3, us = 6, ns = 9 }
local TABLE_NAME_BYTES = 192

---@param session kdts.TdengineSession
---@return table row of the server's list of databases
local function database_row(session)
  local sql = session.major == 2 and "SHOW DATABASES"
    or "SELECT * FROM information_schema.ins_databases"
  for _, row in ipairs(session:query(sql)) do
    if row.name == session.database then return row end
  end
  return base.fail("failed", ('the user sees no database "%s"'):format(session.database))
end

---@param names string[]
---@param count integer
---@return string[] names
local function all_of(names, count)
  if #names < count then
    base.fail("failed", ("the server counts %d tables, but listed %d"):format(count, #names),
      catalogue.LIMIT_HINT)
  end
  return names
end

---@param session kdts.TdengineSession
---@return string[]
local function names_in_version_2(session)
  local names, plain = {}, database_row(session).ntables
  for index, row in ipairs(session:query(("SHOW %s.STABLES"):format(session:quote_database()))) do
    names[index], plain = row.name, plain - row.tables
  end
  local count = #names + plain
  if plain > 0 then
    for _, row in ipairs(session:query(("SHOW %s.TABLES"):format(session:quote_database()))) do
      names[#names + 1] = (row.stable_name or "") == "" and row.table_name or nil
    end
  end
  return all_of(names, count)
end

---@param session kdts.TdengineSession
---@return string[]
local function names_in_version_3(session)
  local here = ("db_name = '%s'"):format(session.database:gsub("['\\]", "\\%0"))
  local names, count = {}, 0
  for column, from in pairs {
    stable_name = " FROM information_schema.ins_stables WHERE " .. here,
    table_name = " FROM information_schema.ins_tables WHERE type = 'NORMAL_TABLE' AND " .. here,
  } do
    count = count + ((session:query("SELECT COUNT(*)" .. from)[1] or {})[1] or 0)
    for _, row in ipairs(session:query("SELECT " .. column .. from)) do
      names[#names + 1] = row[1]
    end
  end
  return all_of(names, count)
end

---@param session kdts.TdengineSession
---@return string[]
function catalogue.names(session)
  database_row(session)
  local names = session.major == 2 and names_in_version_2(session) or names_in_version_3(session)
  table.sort(names)
  return names
end

---@param session kdts.TdengineSession
---@return integer of a second, in the database's times
function catalogue.digits(session)
  return DIGITS[database_row(session).precision]
end

---@param session kdts.TdengineSession
---@param name string
---@param digits integer
---@return kdts.SourceTable
function catalogue.inspect(session, name, digits)
  local columns, details = layout.columns(), { digits = digits }
  local rows = session:query("DESCRIBE " .. session:table_name(name))
  details.is_super = rows[#rows].note == "TAG"
  local has_table_name = false
  local function add_table_name()
    has_table_name = true
    local text = { kind = "text", max_bytes = TABLE_NAME_BYTES }
    columns:add({ name = "tbname", native = "table name", type = text, nullable = false },
      "tag", "text")
  end
  for index, row in ipairs(rows) do
    local native, is_tag = row.type:lower(), row.note == "TAG"
    local reading, value_type = types.of(native, row.length, digits)
    if is_tag and not has_table_name then add_table_name() end
    if (row.note or ""):find "KEY" then details.second_key = row.field end
    columns:add({ name = row.field, native = native, type = value_type, nullable = index > 1 },
      index == 1 and "time" or is_tag and "tag" or "field", reading)
  end
  if not has_table_name then add_table_name() end
  return columns:table(name, details)
end

---Keeps the columns that a recipe's `structure` names, with the types that the server declares.
---@param source_table kdts.SourceTable
---@param structure { name: string }[]
function catalogue.narrow(source_table, structure)
  local kept, columns, tags = { [source_table.roles.time] = true, tbname = true }, {}, {}
  for _, column in ipairs(structure) do
    if not source_table.details.slots[column.name] then
      base.refuse(('table "%s" has no column "%s"'):format(source_table.name, column.name))
    end
    kept[column.name] = true
  end
  for _, column in ipairs(source_table.columns) do
    table.insert(kept[column.name] and columns or source_table.left_behind,
      kept[column.name] and column or "column " .. column.name)
  end
  for _, tag in ipairs(source_table.roles.tags) do tags[#tags + 1] = kept[tag] and tag or nil end
  source_table.columns, source_table.roles.tags = columns, tags
end

return catalogue
