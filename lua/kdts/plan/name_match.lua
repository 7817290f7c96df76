-- Pairs names that differ only in their style: snake_case, camelCase, PascalCase or kebab-case.
local data = require "kdts.base.data"

local name_match = {}

local WORD_BREAKS = { "(%l)(%u)", "(%u)(%u%l)", "(%a)(%d)", "(%d)(%a)" }

---@param name string
---@return string words the same for every style
local function words_of(name)
  for _, pattern in ipairs(WORD_BREAKS) do name = name:gsub(pattern, "%1_%2") end
  return (name:lower():gsub("[-_ ]", "_"))
end

---@param wanted string[]
---@param offered string[]
---@return { wanted: string[], offered: string[] }[] groups that have a name on each side
function name_match.groups(wanted, offered)
  local by_words, groups = {}, {}
  for side, names in pairs { wanted = wanted, offered = offered } do
    for _, name in ipairs(names) do
      local words = words_of(name)
      by_words[words] = by_words[words] or { wanted = {}, offered = {} }
      table.insert(by_words[words][side], name)
    end
  end
  for _, words in ipairs(data.names(by_words)) do
    local group = by_words[words]
    groups[#groups + 1] = group.wanted[1] and group.offered[1] and group or nil
  end
  return groups
end

return name_match
