-- A collection as a table.
local base = require "kdts.connectors.source.base"
local census_of = require "kdts.connectors.mongodb.census"
local data = require "kdts.base.data"
local filter_of = require "kdts.connectors.mongodb.filter"
local json = require("kdts.core").json
local types = require "kdts.connectors.mongodb.types"

-- A sub-document with more fields than this has data for names.
local MAX_FLATTENED = 100

---@param field kdts.MongodbField
---@return boolean
local function is_flattened(field)
  return field.path ~= "_id" and types.of(field) == "object" and #field.children > 0
    and #field.children <= MAX_FLATTENED
end

---@param fields kdts.MongodbField[]
---@param flatten boolean
---@param leaves kdts.MongodbField[]
---@return kdts.MongodbField[] leaves
local function gather(fields, flatten, leaves)
  for _, field in ipairs(fields) do
    if flatten and is_flattened(field) then
      gather(field.children, flatten, leaves)
    else
      leaves[#leaves + 1] = field
    end
  end
  return leaves
end

---Dots are awkward in SQL, so they become underscores unless that name is taken.
---@param columns kdts.SourceColumn[]
local function name_for_target(columns)
  local taken = {}
  for _, column in ipairs(columns) do taken[column.name:lower()] = true end
  for _, column in ipairs(columns) do
    local plain = column.name:gsub("\\?%.", "_")
    if not taken[plain:lower()] then column.target_name, taken[plain:lower()] = plain, true end
  end
end

---@param leaves kdts.MongodbField[]
---@param census kdts.MongodbCensus
---@param keyed boolean
---@return kdts.SourceColumn[]
local function inferred_columns(leaves, census, keyed)
  local columns = {}
  for index, field in ipairs(leaves) do
    local native, value_type = types.of(field)
    columns[index] = {
      name = field.path,
      native = native,
      type = data.overlay(value_type, { inferred_from = census.documents }),
      nullable = not (keyed and field.path == "_id"),
    }
  end
  name_for_target(columns)
  return columns
end

---@param leaves kdts.MongodbField[]
---@param columns kdts.SourceColumn[]
---@return string[] notes
local function note_undeclared(leaves, columns)
  local left = {}
  for _, field in ipairs(leaves) do
    local covered = false
    for _, column in ipairs(columns) do
      covered = covered or (field.path .. "."):sub(1, #column.name + 1) == column.name .. "."
    end
    if not covered then left[#left + 1] = field.path end
  end
  return { #left > 0 and "the structure leaves out the fields " .. table.concat(left, ", ") or nil }
end

---@param census kdts.MongodbCensus
---@param columns kdts.SourceColumn[]
---@return table<string, true> paths to read as Extended JSON
local function json_paths(census, columns)
  local paths = {}
  for _, column in ipairs(columns) do
    local field = census.by_path[column.name]
    local is_text = column.type.kind == "text" or column.type.kind == "json"
    paths[column.name] = field and is_text and select(3, types.of(field)) or nil
  end
  return paths
end

---@param session kdts.MongodbSession
---@param name string
---@param indexed boolean
---@param rules kdts.TableRules
---@return kdts.MongodbCensus
local function take_census(session, name, indexed, rules)
  local read = rules.read or {}
  local request = { collection = name, filter = json.encode(filter_of(read.query) or {}) }
  session:check_filter(request)
  local census = census_of(session, request, indexed, read.sample)
  if #census.fields == 0 and read.query then
    census = census_of(session, { collection = name, filter = "{}" }, indexed, read.sample)
  end
  if #census.fields == 0 then
    census.fields[1] = { path = "_id", types = { objectid = true }, children = {} }
  end
  return census
end

---@param session kdts.MongodbSession
---@param name string
---@return string[]
local function other_indexes(session, name)
  local found = {}
  for _, index in ipairs(session:command("listIndexes", name).cursor.firstBatch) do
    if index.name ~= "_id_" then found[#found + 1] = "index " .. index.name end
  end
  return found
end

---@param session kdts.MongodbSession
---@param name string
---@param indexed boolean false for a view or a time-series collection, which has no key
---@param read_options kdts.ReadOptions
---@return kdts.SourceTable
return function(session, name, indexed, read_options)
  local rules = read_options.rules_for(name)
  local census = take_census(session, name, indexed, rules)
  local leaves = gather(census.fields, (rules.read or {}).flatten ~= false, {})
  local declared = rules.structure and base.declared(name, rules.structure, read_options.engine)
  local columns = declared or inferred_columns(leaves, census, indexed)
  return base.table(name, columns, {
    estimated_rows = indexed and math.tointeger(session:command("count", name).n) or nil,
    primary_key = indexed and not declared and { "_id" } or nil,
    notes = declared and note_undeclared(leaves, columns),
    left_behind = indexed and other_indexes(session, name) or nil,
    details = {
      indexed = indexed,
      strict = not declared and not rules.only,
      json_paths = json_paths(census, columns),
    },
  })
end
