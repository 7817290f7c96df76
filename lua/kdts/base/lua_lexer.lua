-- Splits Lua source into tokens. Any text is accepted, and the tokens joined give it back.
local lpeg = require "lpeg"

local P, R, S = lpeg.P, lpeg.R, lpeg.S

---@class kdts.Token
---@field kind "space"|"comment"|"string"|"number"|"name"|"symbol"
---@field text string
---@field line integer where it starts
---@field content? string what a finished string holds, with its escapes as written

local lexer = {}

local long_bracket = lpeg.Cmt("[" * lpeg.C(P "=" ^ 0) * "[", function(source, at, level)
  local first, last = source:find("]" .. level .. "]", at, true)
  if not first then return #source + 1 end
  return last + 1, source:sub(at, first - 1)
end)

---@param mark string
local function quoted(mark)
  local inside = ("\\" * P(1) + (1 - P(mark))) ^ 0
  return mark * (lpeg.C(inside) * mark + inside)
end

---@param kind string
---@param pattern any whose capture, if it has one, is the content
local function token(kind, pattern)
  return lpeg.C(pattern) / function(text, content)
    return { kind = kind, text = text, content = content }
  end
end

local word = R("az", "AZ", "09") + "_"
local TOKENS = lpeg.Ct((
  token("space", S " \t\r\n\f\v" ^ 1)
  + token("comment", "--" * (long_bracket / 0 + (1 - P "\n") ^ 0))
  + token("string", long_bracket + quoted '"' + quoted "'")
  + token("number", R "09" * (word + ".") ^ 0)
  + token("name", word ^ 1)
  + token("symbol", P ".." + S "=~<>" * "=" + 1)
) ^ 0)

---@param source string
---@return kdts.Token[]
function lexer.tokens(source)
  local tokens, line = TOKENS:match(source), 1
  for _, each in ipairs(tokens) do
    each.line = line
    line = line + select(2, each.text:gsub("\n", ""))
  end
  return tokens
end

---@param each kdts.Token
---@return boolean
function lexer.is_blank(each)
  return each.kind == "space" or each.kind == "comment"
end

return lexer
