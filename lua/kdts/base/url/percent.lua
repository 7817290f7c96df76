-- Percent-encoding in which the caller chooses what to escape, so that the rest stays readable.
local percent = {}

---@param text string
---@param unsafe? string a pattern; default: what would end a user's or a database's name in a URL
---@return string
function percent.encode(text, unsafe)
  local function escape(char) return ("%%%02X"):format(char:byte()) end
  return (text:gsub(unsafe or "[%c %%/:?#@&]", escape))
end

---@param text string
---@return string
function percent.decode(text)
  return (text:gsub("%%(%x%x)", function(hex) return string.char(tonumber(hex, 16)) end))
end

return percent
