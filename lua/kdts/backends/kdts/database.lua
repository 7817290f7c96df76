-- The plan, written back into KDTS's Database object. Keys that we do not know stay as they came.
local catalogue = require "kdts.backends.kdts.source_tables"
local data = require "kdts.base.data"
local json = require("kdts.core").json
local source_types = require "kdts.backends.kdts.source_types"

local database = {}

local present = catalogue.present

-- KDTS puts their schema's name into its DDL, and the rows go to `public`.
local NAMES_ITS_SCHEMA = data.set { "SQLSERVER", "POSTGRESQL" }

---@param backend kdts.KdtsBackend
---@param column kdts.ColumnPlan
---@return table column for one that KDTS has not described
local function new_column(backend, column)
  local source_type = backend.capability.type
  return {
    dbType = source_type,
    sourceColumnName = column.source_name or column.name,
    sourceColumnType = source_types.spell(source_type, column, backend.job.engine),
    comment = "",
    extra = "",
    columnKey = "",
  }
end

---@param backend kdts.KdtsBackend
---@param table_plan kdts.TablePlan
---@param described table KDTS's Table
---@param owner table the `schemaName` and `tableName` that every part repeats
---@return table[]
local function columns_of(backend, table_plan, described, owner)
  local known, columns = {}, json.array()
  for _, column in ipairs(present(described.columns) or {}) do
    known[catalogue.source_name(column)] = column
  end
  for order, column in ipairs(table_plan.columns) do
    local base = not column.sql and known[column.source_name] or new_column(backend, column)
    columns[order] = data.overlay(base, owner, {
      columnOrder = order,
      columnName = column.name,
      columnType = column.type,
      finalConvertDataType = column.type,
      -- KDTS makes a primary tag of any tag that is not nullable. `kdtslua serve`, which alone
      -- gives a `valueType`, does not.
      nullAble = column.nullable or column.role == "tag" and not base.valueType,
      isChecked = true,
      isTs = column.role == "time",
      isTag = column.role == "tag" or column.role == "primary_tag",
      isPrimaryTag = column.role == "primary_tag",
    })
  end
  return columns
end

---@param key table KDTS's PrimaryKey or Index
---@param names table<string, string> of the copied columns, by the source's
---@param owner table
---@return table? key nil if one of its columns is not copied
local function renamed_key(key, names, owner)
  local parts = json.array()
  for index, part in ipairs(present(key.columns) or {}) do
    if not names[part.columnName] then return nil end
    parts[index] = data.overlay(part, { columnName = names[part.columnName] })
  end
  return data.overlay(key, owner, { columns = parts })
end

---@param table_plan kdts.TablePlan
---@return boolean whether the table and all its columns arrive under their own names
local function keeps_names(table_plan)
  local kept = 0
  for _, column in ipairs(table_plan.columns) do
    kept = kept + (column.name == column.source_name and not column.sql and 1 or 0)
  end
  return table_plan.name == table_plan.source_name and kept == #table_plan.selection.table.columns
end

---A constraint's shape is not published, so it cannot follow a new name.
---@param written table KDTS's Table
---@param described table
---@param table_plan kdts.TablePlan
---@param owner table
local function add_keys(written, described, table_plan, owner)
  local names = {}
  for _, column in ipairs(table_plan.columns) do
    if column.source_name then names[column.source_name] = column.name end
  end
  local key = table_plan.primary_key and present(described.primaryKey)
  written.primaryKey = key and renamed_key(key, names, owner) or json.null
  for _, index in ipairs(present(described.indexes) or {}) do
    written.indexes[#written.indexes + 1] = renamed_key(index, names, owner)
  end
  written.constraint = keeps_names(table_plan) and described.constraint or written.constraint
end

---@param backend kdts.KdtsBackend
---@param table_plan kdts.TablePlan
---@return table
local function table_of(backend, table_plan)
  local described = backend.described[table_plan.source_name] or {}
  local schema = not NAMES_ITS_SCHEMA[backend.capability.type] and present(described.schemaName)
  local owner = { schemaName = schema or "public", tableName = table_plan.name }
  local written = data.overlay(described, owner, {
    sourceTableName = table_plan.source_name,
    columns = columns_of(backend, table_plan, described, owner),
    primaryKey = json.null,
    constraint = json.array(),
    indexes = json.array(),
  })
  if backend.job.engine == "relational" then add_keys(written, described, table_plan, owner) end
  return written
end

---KDTS names the target database after this object, whatever the target's own name.
---@param backend kdts.KdtsBackend
---@param tables kdts.TablePlan[]
---@param views { name: string }[]
---@return table
function database.of(backend, tables, views)
  local job = backend.job
  local written = data.overlay({ type = backend.capability.type, encoding = "UTF-8" },
    backend.metadata, {
      name = job.target.database,
      retentions = job.retention or json.null,
      interval = job.partition_interval or json.null,
      tableMap = {},
      viewMap = {},
    })
  for _, table_plan in ipairs(tables) do
    written.tableMap[table_plan.name] = table_of(backend, table_plan)
  end
  for _, view in ipairs(views) do
    written.viewMap[view.name] = backend.metadata.viewMap[view.name]
  end
  return written
end

return database
