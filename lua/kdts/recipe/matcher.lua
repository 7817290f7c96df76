-- Chooses names: by a name or glob, by { pattern = ... }, or by a list of those.
local errors = require "kdts.base.errors"

---@alias kdts.MatchTerm string|{ pattern: string }
---@alias kdts.Match kdts.MatchTerm|kdts.MatchTerm[]

local matcher = {}

local WILDCARDS = { ["*"] = ".*", ["?"] = "[^\128-\191][\128-\191]*" }

---@type table<kdts.Match, { names: table<string, true>, patterns: string[] }>
local compiled = setmetatable({}, { __mode = "k" })

---@param ... kdts.Match?
---@return kdts.MatchTerm[]
function matcher.terms(...)
  local terms = {}
  for index = 1, select("#", ...) do
    local match = select(index, ...) or {}
    if type(match) == "string" then match = { match } end
    table.move(match, 1, #match, #terms + 1, terms)
    terms[#terms + 1] = match.pattern and { pattern = match.pattern }
  end
  return terms
end

---@param glob string
---@return string pattern
local function from_glob(glob)
  local body = glob:gsub("%*+", "*"):gsub("%p", function(sign)
    return WILDCARDS[sign] or ("%" .. sign)
  end)
  return "^" .. body .. "$"
end

---@param match kdts.Match
local function compile(match)
  local names, patterns = {}, {}
  for _, term in ipairs(matcher.terms(match)) do
    if type(term) == "table" then
      patterns[#patterns + 1] = term.pattern
    elseif term:find("[*?]") then
      patterns[#patterns + 1] = from_glob(term)
    else
      names[term] = true
    end
  end
  compiled[match] = { names = names, patterns = patterns }
  return compiled[match]
end

---Raises a "usage" error for a faulty pattern, which Lua notices only when a name gets that far.
---@param match kdts.Match?
---@param name string
---@return string? part the pattern's first capture, or else the name; nil if it does not match
function matcher.find(match, name)
  if not match then return nil end
  local ready = compiled[match] or compile(match)
  if ready.names[name] then return name end
  for _, pattern in ipairs(ready.patterns) do
    local ok, found, _, capture = pcall(string.find, name, pattern)
    if not ok then errors.raise("usage", ('the pattern "%s": %s'):format(pattern, found)) end
    if found then return type(capture) == "string" and capture or name end
  end
end

return matcher
