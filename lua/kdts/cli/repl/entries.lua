-- What is typed at the prompt, as Lua: whether it is whole, and its code.
local lexer = require "kdts.base.lua_lexer"
local text = require "kdts.base.text_file"

local entries = {}

---The same code without comments and line breaks, but for those inside strings.
---@param source string
---@return string
function entries.one_line(source)
  local parts = {}
  for _, each in ipairs(lexer.tokens(source)) do
    local is_gap = lexer.is_blank(each)
    if not is_gap or parts[1] and parts[#parts] ~= " " then
      parts[#parts + 1] = is_gap and " " or each.text
    end
  end
  return (table.concat(parts):gsub(" $", ""))
end

---@param code string
---@return boolean
local function ends_early(code)
  local _, reason = load(code, "=prompt", "t")
  return reason ~= nil and reason:find("<eof>$") ~= nil
end

---@param source string
---@return boolean whether more lines could make it whole
function entries.is_unfinished(source)
  local expression = "return " .. source
  local is_whole = load(expression) or load(source)
  return not is_whole and (ends_early(source) or ends_early(expression))
end

---An expression gives its values, and a leading `local` is dropped, so that the variable outlives
---the entry. Raises a "usage" error if it is not Lua.
---@param source string
---@return function
function entries.compile(source)
  local global = source:match("^%s*local%s+(.*)")
  return load("return " .. source, "=prompt", "t")
    or global and load(global, "=prompt", "t")
    or text.compile(source, "prompt")
end

return entries
