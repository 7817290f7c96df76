-- The formats whose files state their own columns: Parquet, ORC and Avro.
local base = require "kdts.connectors.source.base"
local core = require "kdts.core"
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"

local columnar = {}

local SIZED_TYPES = {
  int8 = { kind = "int", bits = 16 },
  int16 = { kind = "int", bits = 16 },
  int32 = { kind = "int", bits = 32 },
  int64 = { kind = "int", bits = 64 },
  uint8 = { kind = "int", bits = 16 },
  uint16 = { kind = "int", bits = 32 },
  uint32 = { kind = "int", bits = 64 },
  uint64 = { kind = "decimal", precision = 20, scale = 0 },
  float32 = { kind = "float", bits = 32 },
  float64 = { kind = "float", bits = 64 },
}

---@param native string one of SIZED_TYPES, or a kind with its numbers, such as "instant(6)"
---@return kdts.Type
local function type_of(native)
  local precision, scale = native:match "^decimal%((%d+),(%d+)%)"
  if precision then
    return { kind = "decimal", precision = tonumber(precision), scale = tonumber(scale) }
  end
  local kind, digits = native:match "^(%a+)%(?(%d*)"
  return data.overlay(SIZED_TYPES[native] or { kind = kind, digits = tonumber(digits) })
end

---@alias kdts.FileFields { name: string, type: string }[]

---@param module string
---@param location kdts.Location
---@param file kdts.File
---@return kdts.Connection
---@return kdts.FileFields
local function connect(module, location, file)
  local path, remove = location:local_copy(file)
  local connection, err = core.connect(module, { path = path, label = file.path })
  remove() -- the reader holds it open
  connection = errors.check("source", connection, err)
  return connection, errors.check("source", connection:start_read {})
end

---@param file kdts.File
---@param fields kdts.FileFields
---@return table<string, integer>
local function positions_of(file, fields)
  local positions = {}
  for position, field in ipairs(fields) do
    if positions[field.name] then
      base.refuse(('%s has two columns named "%s"'):format(file.path, field.name),
        "Write the file again, with a name of its own for each.")
    end
    positions[field.name] = position
  end
  return positions
end

---Raises unless the file has just these columns, in any order.
---@param file kdts.File
---@param fields kdts.FileFields
---@param schema { path: string, fields: kdts.FileFields } of the table's first file
---@return table<string, integer> positions of the file's columns
local function match(file, fields, schema)
  local function refuse(difference, ...)
    base.refuse(("the columns of %s differ from those found in %s: " .. difference)
      :format(file.path, schema.path, ...), "Load files with other columns in a run of their own.")
  end
  local positions, expected = positions_of(file, fields), {}
  for _, wanted in ipairs(schema.fields) do
    local found = fields[positions[wanted.name]]
    if not found then
      refuse('"%s" is missing', wanted.name)
    elseif found.type ~= wanted.type then
      refuse('"%s" is %s, not %s', wanted.name, found.type, wanted.type)
    end
    expected[wanted.name] = true
  end
  for _, field in ipairs(fields) do
    if not expected[field.name] then refuse('"%s" is new', field.name) end
  end
  return positions
end

---@param connection kdts.Connection
---@return integer? rows nil if the file is corrupt, which reading it will show
local function stated_rows(connection)
  local batch <close> = core.batch(1, 1, 1)
  errors.check("source", connection:start_read { count = true })
  errors.check("source", connection:read(batch))
  local rows = math.tointeger((batch:text(1, 1)))
  return rows >= 0 and rows or nil
end

---@param module string
---@param location kdts.Location
---@param files kdts.TableFile[]
---@return kdts.SourceColumn[]
---@return table details
local function inspect(module, location, files)
  local schema
  for _, file in ipairs(files) do
    errors.check_interrupt()
    local connection, fields = connect(module, location, file)
    file.stated_rows = stated_rows(connection)
    connection:close()
    schema = schema or { path = file.path, fields = fields }
    match(file, fields, schema)
  end
  if #schema.fields == 0 then
    base.refuse(schema.path .. " has no columns")
  end
  local columns = {}
  for index, field in ipairs(schema.fields) do
    columns[index] =
      { name = field.name, native = field.type, type = type_of(field.type), nullable = true }
  end
  return columns, { schema = schema }
end

---@param module string
---@param location kdts.Location
---@param file kdts.File
---@param selection kdts.Selection
---@return kdts.Cursor
local function open(module, location, file, selection)
  local connection, fields = connect(module, location, file)
  local positions, picks = match(file, fields, selection.table.details.schema), {}
  for slot, field in ipairs(selection.fields) do
    picks[slot] = positions[field.column]
      or base.refuse(('%s has no column "%s"'):format(file.path, field.column))
  end
  errors.check("source", connection:start_read { column = picks })
  return {
    read = function(_, batch)
      local more, err = connection:read(batch)
      if not more then connection:close() end
      return errors.check("source", more, err)
    end,
    close = function() connection:close() end,
  }
end

---@param module "parquet"|"orc"|"avro"
---@return table
function columnar.format(module)
  return {
    inspect = function(location, files) return inspect(module, location, files) end,
    count = function(_, file) return file.stated_rows end,
    open = function(location, file, selection) return open(module, location, file, selection) end,
  }
end

return columnar
