-- Makes text safe to print, measures it, and words numbers for people.
local secrets = require "kdts.base.secrets"
local system = require("kdts.core").system

local text = { UTF8_MAX_BYTES = 4 }

local NAMED_ESCAPES = { ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }
-- In UTF-8: the C1 controls, and the marks that break or reorder a line.
local WIDE_CONTROLS = { "\194[\128-\159]", "\226\128[\168-\174]", "\226\129[\166-\169]" }

---@param byte string
---@return string
local function escape_byte(byte)
  return NAMED_ESCAPES[byte] or ("\\x%02X"):format(byte:byte())
end

---@param char string
---@return string
local function escape_char(char)
  return ("\\u{%X}"):format(utf8.codepoint(char))
end

---Spells out the bytes that are not UTF-8.
---@param raw string
---@return string
function text.valid(raw)
  local parts, from = {}, 1
  while true do
    local _, bad = utf8.len(raw, from)
    if not bad then
      return table.concat(parts) .. raw:sub(from)
    end
    parts[#parts + 1] = raw:sub(from, bad - 1) .. escape_byte(raw:sub(bad, bad))
    from = bad + 1
  end
end

---One line with no secret in it, and nothing that a terminal would obey.
---@param raw string
---@return string
function text.clean(raw)
  local line = text.valid(secrets.scrub(raw)):gsub("[\0-\31\127]", escape_byte)
  for _, pattern in ipairs(WIDE_CONTROLS) do
    line = line:gsub(pattern, escape_char)
  end
  return line
end

---@param line string clean
---@return integer columns
function text.width(line)
  return system.text_width(line)
end

---@param chars string[] wider than the room
---@param first integer
---@param step 1|-1
---@param room integer
---@return integer
local function count_fitting(chars, first, step, room)
  local count = -1
  repeat
    count = count + 1
    room = room - text.width(chars[first + count * step])
  until room < 0
  return count
end

---Cuts the middle, since long names tend to differ at their ends.
---@param line string clean
---@param width integer
---@return string
function text.shorten(line, width)
  if text.width(line) <= width then
    return line
  end
  local chars = {}
  for char in line:gmatch(utf8.charpattern) do
    chars[#chars + 1] = char
  end
  local room = math.max(width - 2, 0)
  local head = table.concat(chars, "", 1, count_fitting(chars, 1, 1, room - room // 2))
  local tail_count = count_fitting(chars, #chars, -1, room - text.width(head))
  return head .. ".." .. table.concat(chars, "", #chars - tail_count + 1)
end

---Breaks at spaces only, so that a path or a URL can still be copied.
---@param line string clean
---@param width? integer
---@return string[]
function text.wrap(line, width)
  if not width or text.width(line) <= width then
    return { line }
  end
  local lines, current = {}, ""
  for gap, word in line:gmatch("( *)([^ ]+)") do
    if current ~= "" and text.width(current .. gap .. word) > width then
      lines[#lines + 1], current = current, word
    else
      current = current .. gap .. word
    end
  end
  lines[#lines + 1] = current
  return lines
end

---@param value number
---@return string such as "1,234,567"
function text.number(value)
  local digits = ("%d"):format(math.floor(value))
  return (digits:reverse():gsub("%d%d%d", "%0,"):reverse():gsub("^,", ""))
end

---@param count integer
---@param noun string
---@return string such as "1 table" or "2,000 tables"
function text.count(count, noun)
  return ("%s %s%s"):format(text.number(count), noun, count == 1 and "" or "s")
end

---@param seconds number
---@return string
function text.duration(seconds)
  if seconds < 9.95 then
    return ("%.1f s"):format(seconds)
  end
  local whole = math.floor(seconds + 0.5)
  if whole < 60 then
    return ("%d s"):format(whole)
  elseif whole < 3600 then
    return ("%d min %d s"):format(whole // 60, whole % 60)
  end
  return ("%d h %d min"):format(whole // 3600, whole % 3600 // 60)
end

---@param names string[]
---@param limit integer
---@return string such as "a, b and 7 more"
function text.list(names, limit)
  if #names <= limit then
    return table.concat(names, ", ")
  end
  return ("%s and %s more"):format(table.concat(names, ", ", 1, limit), text.number(#names - limit))
end

return text
