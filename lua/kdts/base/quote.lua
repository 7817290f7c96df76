-- Users' text as Lua source or as a word of a shell's command line, where it stays text.
local quote = {}

local KEYWORDS = {}
for word in ([[and break do else elseif end false for function goto if in local nil not or repeat
  return then true until while]]):gmatch("%a+") do
  KEYWORDS[word] = true
end
local ESCAPES = { ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }
-- Code points that break a line, turn the text around or take no room.
local UNSEEN = {
  { 0, 0x1F }, { 0x7F, 0x9F }, { 0xAD, 0xAD }, { 0x61C, 0x61C }, { 0x200B, 0x200F },
  { 0x2028, 0x202E }, { 0x2060, 0x206F }, { 0xFEFF, 0xFEFF }, { 0xE0000, 0xE007F },
}

---@param character string
---@return string?
local function spell_unseen(character)
  local code = utf8.codepoint(character)
  for _, range in ipairs(UNSEEN) do
    if code >= range[1] and code <= range[2] then
      return ESCAPES[character] or ("\\u{%X}"):format(code)
    end
  end
end

---@param text string
---@return string text valid UTF-8 on one line, the rest as Lua's escapes
function quote.visible(text)
  local pieces, from = {}, 1
  while from <= #text do
    local _, bad = utf8.len(text, from)
    pieces[#pieces + 1] = text:sub(from, (bad or 0) - 1):gsub(utf8.charpattern, spell_unseen)
    pieces[#pieces + 1] = bad and ("\\x%02X"):format(text:byte(bad))
    from = (bad or #text) + 1
  end
  return table.concat(pieces)
end

---@param value string|number|boolean
---@return string
function quote.lua(value)
  if type(value) == "string" then
    return '"' .. quote.visible((value:gsub('[\\"]', "\\%0"))) .. '"'
  end
  local short = tostring(value)
  return tonumber(short) == value and value ~= math.mininteger and short or ("%q"):format(value)
end

---@param key string|number|nil
---@return string start of a table's field, such as `name = `
function quote.lua_key(key)
  if key == nil then return "" end
  local is_name = type(key) == "string" and key:find("^[A-Za-z_][A-Za-z0-9_]*$")
  return (is_name and not KEYWORDS[key] and key or "[" .. quote.lua(key) .. "]") .. " = "
end

---@param word string
---@return string
function quote.shell(word)
  if word:find "^[A-Za-z0-9_%%+,./:=@-]+$" then return word end
  if quote.visible(word) == word then return "'" .. word:gsub("'", [['\'']]) .. "'" end
  local escaped = word:gsub("[\0-\31'\\\127-\255]", function(byte)
    return ("\\x%02X"):format(byte:byte())
  end)
  return "$'" .. escaped .. "'"
end

return quote
