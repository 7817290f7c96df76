-- What is typed at the prompt, as Lua: whether it is whole, its code, and its tokens.
local lpeg = require "lpeg"
local text = require "kdts.base.text_file"

local entries = {}

---@class kdts.Token
---@field kind "space"|"comment"|"string"|"number"|"name"|"symbol"
---@field text string

local P, R, S = lpeg.P, lpeg.R, lpeg.S

local long_bracket = lpeg.Cmt("[" * lpeg.C(P "=" ^ 0) * "[", function(source, at, level)
  return (select(2, source:find("]" .. level .. "]", at, true)) or #source) + 1
end)

---@param mark string
local function quoted(mark)
  return mark * ("\\" * P(1) + (1 - P(mark))) ^ 0 * P(mark) ^ -1
end

---@param kind string
---@param pattern any
local function token(kind, pattern)
  return lpeg.Ct(lpeg.Cg(lpeg.Cc(kind), "kind") * lpeg.Cg(lpeg.C(pattern), "text"))
end

local word = R("az", "AZ", "09") + "_"
local TOKENS = lpeg.Ct((
  token("space", S " \t\r\n" ^ 1)
  + token("comment", "--" * (long_bracket + (1 - P "\n") ^ 0))
  + token("string", long_bracket + quoted '"' + quoted "'")
  + token("number", R "09" * (word + ".") ^ 0)
  + token("name", word ^ 1)
  + token("symbol", P ".." + 1)
) ^ 0)

---@param source string
---@return kdts.Token[]
function entries.tokens(source)
  return TOKENS:match(source)
end

---The same code without comments and line breaks, but for those inside strings.
---@param source string
---@return string
function entries.one_line(source)
  local parts = {}
  for _, each in ipairs(entries.tokens(source)) do
    local is_gap = each.kind == "space" or each.kind == "comment"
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
