-- The MongoDB filter of a selection, for either backend.
local core = require "kdts.core"
local data = require "kdts.base.data"

local json = core.json

local LIST_OPERATORS = data.set { "$in", "$nin", "$all", "$and", "$or", "$nor" }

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

---@param query? table
---@param range? { column: string, from?: kdts.Bound, to?: kdts.Bound }
---@return table? filter to encode as Extended JSON
return function(query, range)
  local filter = with_lists(query)
  if not range then return filter end
  local within =
    { [range.column] = { ["$gte"] = date_of(range.from), ["$lt"] = date_of(range.to) } }
  return filter and { ["$and"] = { filter, within } } or within
end
