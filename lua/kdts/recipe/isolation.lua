-- What a recipe changes in the rule tables, and the modules beside it, last only as long as its
-- migration. The next one in the same process starts from what was there before.
local data = require "kdts.base.data"
local session = require "kdts.recipe.session"

local RULE_TABLES = {
  require "kdts.rules.catalog", require "kdts.rules.defaults", (require "kdts.rules.limits"),
}

---@param value table
---@param saved table<table, table> gets a copy of it, and of each table within it
local function remember(value, saved)
  saved[value] = data.overlay(value)
  for _, inner in pairs(value) do
    if type(inner) == "table" and not saved[inner] then remember(inner, saved) end
  end
end

---@return table scope puts all back when it is closed
return function()
  local saved, modules = {}, #session.modules
  remember(RULE_TABLES, saved)
  return setmetatable({}, {
    __close = function()
      for holder, before in pairs(saved) do
        for key in pairs(data.overlay(holder, before)) do holder[key] = before[key] end
      end
      -- Such a module may be what changed them, or share its name with another recipe's.
      while #session.modules > modules do package.loaded[table.remove(session.modules)] = nil end
    end,
  })
end
