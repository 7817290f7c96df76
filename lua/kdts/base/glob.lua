-- Shell patterns for one name: `*`, `?`, `[a-z]` and `[!a-z]`, over characters and not bytes.
local glob = {}

local STAR = {}

---@param text string
---@return integer[] its characters, or its bytes if it is not UTF-8
local function characters(text)
  return { (utf8.len(text) and utf8.codepoint or string.byte)(text, 1, -1) }
end

---@param inside string what the brackets hold
---@return fun(character: integer): boolean
local function set_test(inside)
  local negated = inside:find("^[!^]") ~= nil
  local members = characters(negated and inside:sub(2) or inside)
  return function(character)
    local index = 1
    while members[index] do
      local last = members[index + 1] == ("-"):byte() and members[index + 2] and index + 2 or index
      if members[index] <= character and character <= members[last] then
        return not negated
      end
      index = last + 1
    end
    return negated
  end
end

---@param pattern string
---@param has_sets boolean
---@return any[] steps each STAR, a character, or a test of one
local function compile(pattern, has_sets)
  local steps, at = {}, 1
  while at <= #pattern do
    local token = has_sets and pattern:match("^%[[^%]]+%]", at)
      or pattern:match("^[^*?[]+", at) or pattern:sub(at, at)
    if token == "*" then
      steps[#steps + 1] = STAR
    elseif token == "?" then
      steps[#steps + 1] = function() return true end
    elseif token:find("^%[.") then
      steps[#steps + 1] = set_test(token:sub(2, -2))
    else
      local literal = characters(token)
      table.move(literal, 1, #literal, #steps + 1, steps)
    end
    at = at + #token
  end
  return steps
end

---Only the latest star is ever widened, so no pattern takes exponential time.
---@param steps any[]
---@param name integer[]
---@return boolean
local function matches(steps, name)
  local step, at, star, star_at = 1, 1, nil, 0
  while name[at] or steps[step] == STAR do
    local wanted = steps[step]
    if wanted == STAR then
      star, star_at, step = step, at, step + 1
    elseif wanted == name[at] or type(wanted) == "function" and wanted(name[at]) then
      step, at = step + 1, at + 1
    elseif star then
      star_at = star_at + 1
      step, at = star + 1, star_at
    else
      return false
    end
  end
  return steps[step] == nil
end

---@param pattern string
---@param options? { literal_brackets?: boolean } for names in which brackets are usual
---@return fun(name: string): boolean
function glob.matcher(pattern, options)
  local steps = compile(pattern, not (options and options.literal_brackets))
  local longest = ""
  for literal in pattern:match("^[^[]*"):gmatch("[^*?]+") do
    if #literal > #longest then longest = literal end
  end
  return function(name)
    -- A plain search turns most names away, before they are split into characters.
    return name:find(longest, 1, true) ~= nil and matches(steps, characters(name))
  end
end

return glob
