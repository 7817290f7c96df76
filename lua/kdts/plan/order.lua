-- The order in which tables and views are made.
local data = require "kdts.base.data"

---Puts each item after those that it needs, and otherwise keeps the order. A cycle is cut anywhere.
---@generic T: { name: string }
---@param items T[]
---@param needs fun(item: T): string[] names; those of no item are passed over
---@return T[]
return function(items, needs)
  local waiting, ordered = data.by_name(items), {}
  local function place(name)
    local item = waiting[name]
    if not item then return end
    waiting[name] = nil
    for _, needed in ipairs(needs(item)) do place(needed) end
    ordered[#ordered + 1] = item
  end
  for _, item in ipairs(items) do place(item.name) end
  return ordered
end
