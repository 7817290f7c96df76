-- The mapping for a MongoDB collection.
local core = require "kdts.core"
local filter_of = require "kdts.connectors.mongodb.filter"

local json = core.json

local TYPES = {
  bool = "bool", int = "long", float = "double", bytes = "bytes",
  date = "date", timestamp = "date", instant = "date",
}

---@param value_type kdts.Type
---@return string
local function field_type(value_type)
  if value_type.kind == "int" and value_type.bits <= 32 then return "int" end
  return TYPES[value_type.kind] or "string"
end

---@type kdts.MappingForm
return {
  takes = { "--from or --to", "read.query" },
  source = function(request)
    local fields, filter = {}, filter_of(request.read.query, request.table.selection.range)
    for index, column in ipairs(request.columns) do
      local name = column.source_name
      fields[index] = { name = name, type = field_type(request.stored[name].type) }
    end
    return {
      collectionName = request.table.source_name,
      column = json.encode(fields),
      query = filter and json.encode(filter),
    }
  end,
}
