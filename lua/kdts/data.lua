-- Small operations on the plain tables that recipes, jobs and plans are made of.
local data = {}

---@param map table
---@return string[] names the string keys, sorted, so that what follows from them is repeatable
function data.names(map)
  local names = {}
  for key in pairs(map) do
    if type(key) == "string" then names[#names + 1] = key end
  end
  table.sort(names)
  return names
end

---@param list? any[]
---@return table<any, true>
function data.set(list)
  local set = {}
  for _, item in ipairs(list or {}) do set[item] = true end
  return set
end

---@param ... table? each is laid over those before it
---@return table copy one level deep
function data.overlay(...)
  local copy = {}
  for index = 1, select("#", ...) do
    for key, value in pairs(select(index, ...) or {}) do copy[key] = value end
  end
  return copy
end

---@param ... string|any[]|nil a string counts as a list of one
---@return any[]
function data.join(...)
  local joined = {}
  for index = 1, select("#", ...) do
    local part = select(index, ...) or {}
    if type(part) == "string" then part = { part } end
    table.move(part, 1, #part, #joined + 1, joined)
  end
  return joined
end

return data
