-- The names that can follow a value's dot or colon, for completion and help.
local data = require "kdts.base.data"

local LONGEST_CHAIN = 8

---@param value any
---@return string[] sorted
return function(value)
  local found = {}
  for _ = 1, LONGEST_CHAIN do
    if type(value) == "table" then
      for key in pairs(value) do
        if type(key) == "string" and key:find("^[%a_][%w_]*$") and not key:find("^__") then
          found[key] = true
        end
      end
    end
    local meta = getmetatable(value)
    value = type(meta) == "table" and type(meta.__index) == "table" and meta.__index or nil
  end
  return data.names(found)
end
