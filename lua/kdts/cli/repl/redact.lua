-- What of an entry may be stored. Any text could be a password that a later entry puts to use, so
-- a string is kept only where its place shows that it is something else.
local entries = require "kdts.cli.repl.entries"
local lexer = require "kdts.base.lua_lexer"
local secrets = require "kdts.base.secrets"

local MASK = '"***"'
local KNOWN_CALLS = { "^kdts[.:]", "^client[.:]", "^help$", "^require$", "^dofile$" }

---@param literal string with its quotes
---@return string? url with its password masked; nil if it is not plainly a URL
local function masked_url(literal)
  local start, rest = literal:match("^(.%a[%w+.-]*://)(.*)$")
  if not start then
    return nil
  end
  local masked, count = rest:gsub("^([^:]*):.*@", "%1:***@")
  local authority = rest:match("^[^/\"']*")
  local has_odd_port = authority:find(":") and not authority:find(":%d%d?%d?%d?%d?$")
  return (count == 1 or not has_odd_port) and start .. masked or nil
end

---@param literal string
---@param callee string the function that gets it
---@return string
local function stored_string(literal, callee)
  if literal:find("[\\\n]") then
    return MASK
  elseif literal:find("://", 1, true) or literal:find("@", 1, true) then
    return masked_url(literal) or MASK
  end
  for _, pattern in ipairs(KNOWN_CALLS) do
    if callee:find(pattern) then
      return literal
    end
  end
  return MASK
end

---Follows which function each token is an argument of.
---@return fun(token: kdts.Token): string callee "" if none
local function call_tracker()
  local open, path, joined = { "" }, "", false
  return function(token)
    local callee = path ~= "" and path or open[#open]
    if token.kind == "name" then
      path, joined = (joined and path or "") .. token.text, false
    elseif token.text == "." or token.text == ":" then
      path, joined = path .. token.text, true
    elseif token.kind ~= "space" then
      if token.text == "(" or token.text == "{" then
        open[#open + 1] = callee
      elseif token.text == ")" or token.text == "}" then
        open[#open] = nil
      end
      path, joined = "", false
    end
    return callee
  end
end

---@param source string an entry that ran
---@return string? line nil if nothing of it may be stored
return function(source)
  local line = entries.one_line(source)
  -- A lone word may be a password that was meant for a question.
  if not line:find("[^%w_]") then
    return nil
  end
  local names_secret = secrets.is_mentioned(line) or line:find("%.char%f[%W]")
  local builds_text = line:find("..", 1, true) or line:find("format") or line:find("%]%s*=")
  local parts, callee_of = {}, call_tracker()
  for index, token in ipairs(lexer.tokens(line)) do
    local callee = callee_of(token)
    if token.kind == "string" then
      parts[index] = (names_secret or builds_text) and MASK or stored_string(token.text, callee)
    else
      parts[index] = token.kind == "number" and names_secret and MASK or token.text
    end
  end
  return table.concat(parts)
end
