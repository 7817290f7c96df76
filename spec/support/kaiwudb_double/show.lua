-- Introspection. Each answer is a query over constants, so that it can be filtered and joined.
local catalog = require "spec.support.kaiwudb_double.catalog"
local fault = require "spec.support.kaiwudb_double.fault"
local settings = require "spec.support.kaiwudb_double.settings"
local storage = require "spec.support.kaiwudb_double.storage"
local types = require "spec.support.kaiwudb_double.types"

local show = {}

-- `heading` is "name[:type] ...". `fill` is given a function that adds one row.
local function constants(heading, fill)
  local columns, rows = {}, {}
  for name, type in heading:gmatch("([^%s:]+):?(%S*)") do
    local cast = "column%d::%s AS %s"
    columns[#columns + 1] =
      cast:format(#columns + 1, type == "" and "text" or type, storage.name(name))
  end
  local function add(...)
    local values = { ... }
    for index = 1, #columns do
      values[index] = values[index] == nil and "NULL" or storage.text(tostring(values[index]))
    end
    rows[#rows + 1] = "(" .. table.concat(values, ", ", 1, #columns) .. ")"
  end
  add() -- VALUES cannot be empty; OFFSET skips this row
  fill(add)
  local text = "SELECT %s FROM (VALUES %s) AS constants OFFSET 1"
  return text:format(table.concat(columns, ", "), table.concat(rows, ", "))
end

local function each(heading, items, describe)
  return constants(heading, function(add)
    for position, item in ipairs(items) do
      add(describe(item, position))
    end
  end)
end

local function subject(session, cursor)
  local _ = cursor:accept("from") or cursor:accept("on table") or cursor:refuse()
  return catalog.relation(session, cursor:path())
end

local function timeseries_subject(session, cursor)
  local relation = subject(session, cursor)
  fault.unless(relation.timeseries, "42809", "%s is not a timeseries table", relation.name)
  return relation
end

local ROW_ID =
  { name = "rowid", type = types.new("INT8", {}), default = "unique_rowid()", hidden = true }

local function all_columns(relation)
  local columns = table.move(relation.columns, 1, #relation.columns, 1, {})
  if relation.kind == "BASE TABLE" and not relation.primary_key then
    columns[#columns + 1] = ROW_ID
  end
  return columns
end

local function index_names(relation, column)
  local names = { (column == ROW_ID or column.role == "time") and "primary" or nil }
  for _, index in ipairs(relation.indexes) do
    names[#names + 1] = catalog.named(index.columns, column.name) and storage.name(index.name)
  end
  return "{" .. table.concat(names, ",") .. "}"
end

local function visible(session, subjects)
  local found = {}
  for _, item in ipairs(catalog.sorted(subjects)) do
    found[#found + 1] = (session.user.admin or item.grants[session.user.name]) and item or nil
  end
  return found
end

local answers = {}

function answers.databases(session)
  return each(
    "database_name engine_type",
    visible(session, catalog.databases),
    function(database) return database.name, database.timeseries and "TIME SERIES" or "RELATIONAL" end
  )
end

local function relations(session, cursor, of_sequences)
  local database = catalog.databases[session.settings.database]
  if cursor:accept("from") then
    database = catalog.databases[cursor:path()[1]]
    fault.unless(database, "3F000", "target database or schema does not exist")
  end
  fault.unless(database, "3D000", "current search_path does not match any valid schema")
  local found = {}
  for _, relation in ipairs(visible(session, database.relations)) do
    found[#found + 1] = (relation.kind == "SEQUENCE") == of_sequences and relation or nil
  end
  return found
end

function answers.tables(session, cursor)
  local tables = relations(session, cursor, false)
  local heading = "table_name table_type" .. (cursor:accept("with comment") and " comment" or "")
  return each(
    heading,
    tables,
    function(relation) return relation.name, relation.kind, relation.comment or "" end
  )
end

function answers.sequences(session, cursor)
  return each(
    "sequence_name",
    relations(session, cursor, true),
    function(sequence) return sequence.name end
  )
end

function answers.columns(session, cursor)
  local relation = subject(session, cursor)
  local heading = [[column_name data_type is_nullable:bool column_default generation_expression
    indices:text[] is_hidden:bool is_tag:bool ]] .. (cursor:accept("with comment") and "comment" or "")
  return each(heading, all_columns(relation), function(column)
    local indices, is_tag = index_names(relation, column), column.role == "tag"
    return column.name,
      column.type.name,
      column.nullable or false,
      column.default,
      "",
      indices,
      column.hidden or false,
      is_tag,
      column.comment
  end)
end

function answers.tags(session, cursor)
  local tags = timeseries_subject(session, cursor).tags
  return each(
    "tag type is_primary:bool nullable:bool",
    tags,
    function(tag) return tag.name, tag.type.name, tag.primary or false, tag.nullable end
  )
end

function answers.tag(session, cursor)
  cursor:expect("values")
  local relation = timeseries_subject(session, cursor)
  return "SELECT * FROM " .. relation.series, "SHOW TAG VALUES"
end

function answers.retentions(session, cursor)
  return each(
    "name retentions sample",
    { timeseries_subject(session, cursor) },
    function(relation) return relation.name, relation.retention end
  )
end

function answers.indexes(session, cursor)
  local relation = subject(session, cursor)
  local heading = [[table_name index_name non_unique:bool seq_in_index:int8 column_name direction
    storing:bool implicit:bool]]
  local key = relation.primary_key or { name = "primary", unique = true, columns = { ROW_ID } }
  return constants(heading, function(add)
    local function add_index(index)
      local position = 0
      local function add_column(column, implicit)
        position = position + 1
        local direction = column.direction or "ASC"
        add(
          relation.name,
          index.name,
          not index.unique,
          position,
          column.name,
          direction,
          false,
          implicit
        )
      end
      for _, column in ipairs(index.columns) do
        add_column(column, false)
      end
      for _, column in ipairs(key.columns) do
        if not catalog.named(index.columns, column.name) then
          add_column(column, true)
        end
      end
    end
    add_index(key)
    for _, index in ipairs(relation.indexes) do
      if index ~= key then
        add_index(index)
      end
    end
  end)
end

-- Without the column "details", which holds KaiwuDB's own rendering of each definition.
function answers.constraints(session, cursor)
  local relation = subject(session, cursor)
  local standing = {}
  for _, constraint in ipairs(catalog.sorted(relation.constraints)) do
    local parent = constraint.parent
    standing[#standing + 1] = (not parent or catalog.by_oid[parent.oid]) and constraint or nil
  end
  local heading = "table_name:name constraint_name:name constraint_type validated:bool"
  return each(
    heading,
    standing,
    function(constraint) return relation.name, constraint.name, constraint.kind, true end
  )
end

function answers.create() fault.unmodelled("SHOW CREATE") end

-- Returns a query for what follows SHOW, and the start of its command tag.
function show.as_query(session, cursor)
  local word = cursor:peek()
  local text, tag
  if answers[word] then
    cursor:take()
    text, tag = answers[word](session, cursor)
    tag = tag or "SHOW " .. word:upper()
  else
    local name, type, value = settings.show(session, cursor)
    text, tag = each(name .. ":" .. type, { value }, tostring), "SHOW"
  end
  cursor:finish()
  return text, tag
end

function show.run(session, cursor)
  local text, tag = show.as_query(session, cursor)
  local result = session.storage:run(text)
  result.tag = tag .. " " .. #result.rows
  return result
end

local system = {}

system["information_schema.schemata"] = function(_, database)
  return constants(
    "catalog_name schema_name retentions:int8",
    function(add) add(database.name, "public", database.lifetime_s) end
  )
end

system["information_schema.tables"] = function(session, database)
  local heading = "table_catalog table_schema table_name table_type"
  return each(
    heading,
    visible(session, database.relations),
    function(relation) return database.name, "public", relation.name, relation.kind end
  )
end

system["information_schema.columns"] = function(session, database)
  local heading = [[table_catalog table_schema table_name column_name ordinal_position:int8
    column_default is_nullable data_type character_maximum_length:int8 numeric_precision:int8
    numeric_scale:int8 datetime_precision:int8 is_hidden]]
  return constants(heading, function(add)
    for _, relation in ipairs(visible(session, database.relations)) do
      for position, column in ipairs(all_columns(relation)) do
        local type = column.type
        local sizes = type.bits and { type.bits, 0 }
          or type.family == "decimal" and type.sizes
          or {}
        add(
          database.name,
          "public",
          relation.name,
          column.name,
          position,
          column.default,
          column.nullable and "YES" or "NO",
          type.standard,
          type.family == "text" and type.width or nil,
          sizes[1],
          sizes[2],
          nil,
          column.hidden and "YES" or "NO"
        )
      end
    end
  end)
end

system["kwdb_internal.kwdb_retention"] = function()
  return constants("table_id:int8 table_name retentions lifetime:int4", function(add)
    for oid, relation in pairs(catalog.by_oid) do
      if relation.timeseries then
        add(oid, relation.name, relation.retention, relation.lifetime_s)
      end
    end
  end)
end

-- A query for the system table at `path`; nil if the path leads elsewhere.
function show.system_table(session, path)
  local schema, name = path[#path - 1] or "", table.concat(path, ".", math.max(#path - 1, 1))
  if system[name] then
    return system[name](session, catalog.database(path[#path - 2] or session.settings.database))
  elseif schema == "information_schema" or schema == "kwdb_internal" or name:find("^pg_") then
    fault.unmodelled("the system table " .. name)
  end
end

return show
