-- The commonest reasons in a reject file, for the closing summary.
local data = require "kdts.recipe.data"
local json = require("kdts.core").json
local text = require "kdts.ui.text"

local SHOWN, MOST_GROUPS = 3, 1000
local VALUE_WIDTH, EXAMPLE_WIDTH, REASON_WIDTH = 40, 100, 240

---@alias kdts.ReasonGroup { count: integer, first: integer, example: string, reason: string }

---@param values table<string, any>
---@return string
local function describe(values)
  local parts = {}
  for _, name in ipairs(data.names(values)) do
    local value = values[name]
    local shown = value == json.null and "NULL"
      or type(value) == "table" and (value.text or ("0x" .. value.hex)) or tostring(value)
    local has_no_input = type(value) == "table" and value.text == ""
    if not has_no_input then
      parts[#parts + 1] = name .. "=" .. text.shorten(text.clean(shown), VALUE_WIDTH)
    end
  end
  return text.shorten(table.concat(parts, ", "), EXAMPLE_WIDTH)
end

---@param each table a record
---@return string
local function reason_of(each)
  local columns = each.column ~= json.null and table.concat(data.join(each.column), ", ")
  return columns and columns .. ": " .. each.reason or each.reason
end

---Servers quote the row in their messages, and that must not set equal reasons apart.
---@param each table a record
---@return string
local function cause_of(each)
  local reason = reason_of(each):gsub("=%(.*%)", ""):gsub("Failing row.*", "")
  local columns = each.column ~= json.null and json.encode(each.column) or ""
  return columns .. reason:gsub("%b[]", ""):gsub("%f[%w_]%d+", "")
end

---@param path string
---@return kdts.ReasonGroup[] commonest
---@return integer others how many rows they leave out
return function(path)
  local groups, by_cause, rows = {}, {}, 0
  local file <close> = io.open(path, "rb")
  if not file then
    return {}, 0
  end
  for line in file:lines() do
    local each = json.decode(line)
    local cause = type(each) == "table" and each.reason and cause_of(each)
    rows = rows + 1
    if by_cause[cause] then
      by_cause[cause].count = by_cause[cause].count + 1
    elseif cause and #groups < MOST_GROUPS then
      by_cause[cause] = {
        count = 1,
        first = rows,
        example = describe(each.key ~= json.null and each.key or each.row),
        reason = text.shorten(text.clean(reason_of(each)), REASON_WIDTH),
      }
      groups[#groups + 1] = by_cause[cause]
    end
  end
  table.sort(groups, function(a, b)
    return a.count > b.count or a.count == b.count and a.first < b.first
  end)
  local commonest = table.move(groups, 1, SHOWN, 1, {})
  for _, group in ipairs(commonest) do
    rows = rows - group.count
  end
  return commonest, rows
end
