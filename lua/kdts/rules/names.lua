-- The names that KaiwuDB takes.
local limits = require "kdts.rules.limits"

local names = {}

---@param name string
---@param what kdts.NameUse
---@param engine kdts.Engine
---@return string? reason to follow the name in a sentence
function names.check(name, what, engine)
  if name == "" then
    return "is empty"
  elseif name:find("\0", 1, true) then
    return "holds a zero byte"
  elseif not utf8.len(name) then
    return "is not UTF-8"
  elseif engine ~= "timeseries" then
    return nil
  elseif name:find "[^ -~\t\n\f\r]" then
    return "has characters beyond ASCII letters, digits and punctuation, which a time-series "
      .. "database refuses"
  elseif #name > limits.max_name_bytes[what] then
    local reason = "is %d bytes long, and a time-series database allows %d"
    return reason:format(#name, limits.max_name_bytes[what])
  end
end

return names
