-- A table of random names, types, keys, defaults, tags and values. The seed decides all of it.
local column_types = require "spec.engine.properties.column_types"
local oracle = require "spec.engine.properties.oracle"

local NAME_PIECES = {
  "a", "B", "select", "tag", "Order", " x", "-", ".", '"', "'", "`", "\\", "%s", "$1", "(", ",",
  ";", "?", "_", "9",
}
local COMMENTS = { "''", "'it''s'", "'a\\\\'", "'温度; --'", "'two\\nlines'" }
local INT = { definition = "INT", family = "number" }

local function pick(list) return list[math.random(#list)] end
local function one_in(count) return math.random(count) == 1 end

local function having(types, flag)
  local list = {}
  for _, each in ipairs(types) do list[#list + 1] = each[flag] and each or nil end
  return list
end

local function random_name(unique)
  return pick(NAME_PIECES) .. pick(NAME_PIECES) .. unique .. pick(NAME_PIECES)
end

local function random_value(column)
  local type = column.type
  if column.nullable and one_in(6) then
    return "NULL"
  elseif type.unfit and not column.role and one_in(20) then
    return pick(type.unfit)
  end
  return type.random and not one_in(3) and type.random() or pick(type.edges)
end

-- The first column numbers the rows, the second the series.
local function random_columns(types)
  local columns = {}
  local function add(count, choices, role, nullable)
    for _ = 1, count do
      local type = pick(choices)
      columns[#columns + 1] = {
        name = random_name("c" .. #columns .. "c"), type = type, family = type.family, role = role,
        nullable = nullable and not one_in(3),
      }
    end
  end
  add(1, { INT })
  add(1, { INT }, "primary_tag")
  add(1, having(types, "time"), "time")
  add(math.random(0, 3), having(types, "key"), "primary_tag")
  add(math.random(0, 3), types, "tag", true)
  add(math.random(1, 8), types, nil, true)
  return columns
end

local function column_sql(column)
  local type = column.type
  local takes_default = type.key or type.time or type.family == "float" or type.family == "span"
  local default = takes_default and not type.definition:find "^ENUM" and one_in(2)
  return ("%s %s %s %s COMMENT %s"):format(oracle.mysql_name(column.name), type.definition,
    column.nullable and "NULL" or "NOT NULL", default and "DEFAULT " .. pick(type.edges) or "",
    pick(COMMENTS))
end

local function key_sql(columns)
  local names = { oracle.mysql_name(columns[1].name) }
  for _, column in ipairs(columns) do
    local may_be_key = not column.nullable and (column.type.key or column.type.time)
    if column.role and may_be_key and one_in(2) then
      table.insert(names, 1, oracle.mysql_name(column.name))
    end
  end
  return ("%s (%s)"):format(pick { "PRIMARY KEY", "UNIQUE", "KEY" }, table.concat(names, ", "))
end

-- A series keeps its tags, and has no time twice.
local function rows_sql(columns)
  local rows = {}
  for series = 1, math.random(6) do
    local tags, times = {}, {}
    for _ = 1, math.random(8) do
      local row = { #rows + 1, series }
      for index = 3, #columns do
        local role = columns[index].role
        row[index] = tags[index] or random_value(columns[index])
        tags[index] = role and role ~= "time" and row[index] or nil
      end
      rows[#rows + 1] = not times[row[3]] and "(" .. table.concat(row, ", ") .. ")" or nil
      times[row[3]] = true
    end
  end
  return table.concat(rows, ", ")
end

return function(server, seed)
  math.randomseed(seed)
  local name = random_name("seed" .. seed .. "t")
  local columns, lines = random_columns(column_types(server)), {}
  for index, column in ipairs(columns) do lines[index] = column_sql(column) end
  local quoted = oracle.mysql_name(name)
  local create = ("CREATE TABLE %s (%s, %s) COMMENT %s"):format(
    quoted, table.concat(lines, ", "), key_sql(columns), pick(COMMENTS))
  return {
    name = name,
    title = ("KDTSLUA_TEST_SEED=%d, %s"):format(seed, create),
    columns = columns,
    sql = ("%s; INSERT INTO %s VALUES %s"):format(create, quoted, rows_sql(columns)),
  }
end
