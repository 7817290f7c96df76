-- The mapping for a MongoDB collection.
local core = require "kdts.core"
local data = require "kdts.recipe.data"

local json = core.json

local TYPES = {
  bool = "bool", int = "long", float = "double", bytes = "bytes",
  date = "date", timestamp = "date", instant = "date",
}
local LIST_OPERATORS = data.set { "$in", "$nin", "$all", "$and", "$or", "$nor" }

---@param value_type kdts.Type
---@return string
local function field_type(value_type)
  if value_type.kind == "int" and value_type.bits <= 32 then return "int" end
  return TYPES[value_type.kind] or "string"
end

---Lua has one empty table, and after these operators MongoDB needs it to be a list.
---@param value any
---@param key? string|integer
---@return any
local function with_lists(value, key)
  if type(value) ~= "table" then return value end
  if not next(value) then return LIST_OPERATORS[key] and json.array() or value end
  local copy = {}
  for inner_key, inner in pairs(value) do copy[inner_key] = with_lists(inner, inner_key) end
  return copy
end

---MongoDB's dates are whole milliseconds, so a finer bound means the next one.
---@param bound kdts.Bound?
---@return table?
local function date_of(bound)
  if not bound then return nil end
  local whole, fraction = bound.instant:match "^([^.]*)%.?(%d*)$"
  local nanoseconds = tonumber((fraction .. "000000000"):sub(1, 9))
  local seconds = assert(core.parse_time(whole)).seconds
  return { ["$date"] = seconds * 1000 + (nanoseconds + 999999) // 1000000 }
end

---@param request kdts.MappingRequest
---@return table?
local function filter_of(request)
  local filter, range = with_lists(request.read.query), request.table.selection.range
  if not range then return filter end
  local within =
    { [range.column] = { ["$gte"] = date_of(range.from), ["$lt"] = date_of(range.to) } }
  return filter and { ["$and"] = { filter, within } } or within
end

---@type kdts.MappingForm
return {
  takes = { "--from or --to", "read.query" },
  source = function(request)
    local fields, filter = {}, filter_of(request)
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
