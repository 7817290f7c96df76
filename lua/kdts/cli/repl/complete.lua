-- The Tab key. It looks names up, and never calls what was typed.
local members = require "kdts.cli.repl.members"
local output = require "kdts.base.output"
local text = require "kdts.base.text"

local MOST_LISTED = 100
local INDENT = "  "

---@param before string
---@return string[] names, string typed the start of the last name
local function candidates(before)
  local chain = before:match("[%w_.:]*$"):gsub("^.*%.%.", "")
  local path, mark, typed = chain:match("^(.-)([.:]?)([%w_]*)$")
  local owner = _G ---@type any
  for name in path:gmatch("[^.]+") do
    owner = owner[name]
  end
  local names = {}
  for _, name in ipairs((path ~= "" or mark == "") and members(owner) or {}) do
    if name:sub(1, #typed) == typed and (mark ~= ":" or type(owner[name]) == "function") then
      names[#names + 1] = name
    end
  end
  return names, typed
end

---@param first string
---@param last string
---@return string
local function common_start(first, last)
  while last:sub(1, #first) ~= first do
    first = first:sub(1, -2)
  end
  return first
end

---@param before string the text before the cursor
---@return string? insert "" after it has listed the choices
return function(before)
  if not before:find("%S") then
    return INDENT
  end
  local names, typed = candidates(before)
  local addition = names[1] and common_start(names[1], names[#names]):sub(#typed + 1)
  if addition ~= "" or #names == 1 then
    return addition ~= "" and addition or nil
  end
  output.stdout:line()
  output.stdout:paragraph("", text.list(names, MOST_LISTED))
  return ""
end
