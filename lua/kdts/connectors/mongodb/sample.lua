-- The fields that some documents of a collection have. The same data gives the same answer.
local json = require("kdts.core").json

---@class kdts.MongodbField
---@field path string
---@field types table<string, true>
---@field past_float? boolean an integer that a double might not hold
---@field children kdts.MongodbField[] in the order first seen

local DEFAULT_DOCUMENTS = 10000

---@class kdts.MongodbCensus
---@field fields kdts.MongodbField[] those at the top
---@field by_path table<string, kdts.MongodbField>
---@field documents integer

---@param census kdts.MongodbCensus
---@param row (string|false)[]
local function count(census, row)
  local path = row[1] --[[@as string]]
  local field = census.by_path[path]
  if not field then
    field = { path = path, types = {}, children = {} }
    census.by_path[path] = field
    local dot = path:gsub("\\.", "__"):match "^.*()%."
    table.insert(dot and census.by_path[path:sub(1, dot - 1)].children or census.fields, field)
  end
  field.types[row[2]], field.past_float = true, field.past_float or row[3] ~= false
  if path == "_id" then census.documents = census.documents + 1 end
end

---Takes both ends of the `_id` order: the oldest and newest shapes, and, since that order is by
---type first, more than one type of `_id` whenever the collection has them.
---@param session kdts.MongodbSession
---@param request kdts.DriverOptions with `collection` and `filter`
---@param indexed boolean without an index on `_id`, the first documents are taken
---@param size? integer
---@return kdts.MongodbCensus
return function(session, request, indexed, size)
  size = size or DEFAULT_DOCUMENTS
  local census = { fields = {}, by_path = {}, documents = 0 }
  local function take(options)
    options.allowDiskUse = session.sorts_on_disk or nil
    request.form, request.options = "census", json.encode(options)
    session:each(request, 3, function(row) count(census, row) end)
  end
  if not indexed then
    take { limit = size }
    return census
  end
  local half = (size + 1) // 2
  take { sort = { _id = 1 }, limit = half }
  if census.documents == half then
    -- Counted, so that no document is taken from both ends.
    local rest = 0
    request.form = "bson"
    request.options = json.encode { skip = half, limit = half, projection = { _id = 1 } }
    session:each(request, 1, function() rest = rest + 1 end)
    if rest > 0 then take { sort = { _id = -1 }, limit = rest } end
  end
  return census
end
