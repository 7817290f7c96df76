-- Column defaults, which MariaDB's catalogue gives as SQL and MySQL's as bare values.
local core = require "kdts.core"
local syntax = require "kdts.connectors.mysql.syntax"

local defaults = {}

local FLOAT_DIGITS_SHOWN = 6

---@param text string
---@return string?
local function number(text)
  local bits = text:match "^b'([01]+)'$"
  if bits then
    local value = tonumber(bits, 2)
    return value >= 0 and tostring(value) or nil
  end
  return text:find "^%-?%d[%d.e+-]*$" and tonumber(text) and (text:gsub("^0+(%d)", "%1")) or nil
end

---@param text string
---@param type kdts.Type
---@return string?
local function float(text, type)
  local digits = text:gsub("e.*", ""):gsub("%D", ""):match "^0*(.-)0*$"
  local perhaps_rounded = type.bits == 32 and #digits >= FLOAT_DIGITS_SHOWN
  return not perhaps_rounded and number(text) or nil
end

---@param text string
---@param type kdts.Type
---@return string?
local function date(text, type)
  if text:find "^0000" or not core.parse_time(text) then
    return nil
  end
  return type.kind == "instant" and text .. "+00:00" or text
end

---The catalogue shows ? for a character past U+FFFF.
---@param text string
---@return string?
local function plain_text(text)
  return not text:find "[?\0]" and text or nil
end

---@type table<string, fun(text: string, type: kdts.Type): string?>
local CONSTANTS = {
  int = number, decimal = number, float = float, date = date, timestamp = date, instant = date,
  duration = plain_text, text = plain_text, json = plain_text, uuid = plain_text, inet = plain_text,
}

---@param original string
---@param extra string
---@param is_mariadb boolean
---@return string? nil for an expression
local function constant_text(original, extra, is_mariadb)
  if is_mariadb then
    return (syntax.TEXT * -1):match(original) or number(original) and original
  end
  return not extra:find "DEFAULT_GENERATED" and original or nil
end

---@param original? string COLUMN_DEFAULT
---@param extra string EXTRA
---@param type kdts.Type
---@param is_mariadb boolean
---@return kdts.Default?
function defaults.of(original, extra, type, is_mariadb)
  if not original or is_mariadb and original == "NULL" then
    return nil
  end
  local call = original:lower():gsub("%(%d?%)$", "")
  local is_time = type.kind == "timestamp" or type.kind == "instant"
  if is_time and (call == "current_timestamp" or call == "now") then
    return { original = original, now = true }
  end
  if type.kind == "instant" and not is_mariadb then
    return { original = original } -- shown in the zone of whoever made the table, which is unknown
  end
  local text, read = constant_text(original, extra, is_mariadb), CONSTANTS[type.kind]
  return { original = original, value = text and read and read(text, type) or nil }
end

return defaults
