-- What the values of each MySQL type are, and how to select them so that they arrive whole.
local lpeg = require "lpeg"
local syntax = require "kdts.connectors.mysql.syntax"

local types = {}

local UTF8_MAX_BYTES = 4
local INET6_CHARS = 45
local INTEGER_BITS = { tinyint = 8, smallint = 16, mediumint = 24, int = 32, bigint = 64 }
local LARGE_BYTES = { tiny = 255, [""] = 65535, medium = 16777215 }
local TIME_KINDS = { datetime = "timestamp", timestamp = "instant", time = "duration" }
local PLAIN_KINDS = { date = "date", json = "json", uuid = "uuid", inet4 = "inet" }
local GEOMETRIES = {
  geometry = true, point = true, linestring = true, polygon = true, multipoint = true,
  multilinestring = true, multipolygon = true, geometrycollection = true, geomcollection = true,
}

-- Character sets in which every stored value is Unicode text.
local WHOLLY_UNICODE = {
  utf8 = true, utf8mb3 = true, utf8mb4 = true, utf16 = true, utf16le = true, utf32 = true,
  ucs2 = true, latin1 = true,
}

---@param charset? string
---@return integer
local function utf8_bytes_per_char(charset)
  if charset == "ascii" then
    return 1
  end
  local full = not charset or charset == "utf8mb4" or charset == "gb18030"
    or charset:find "^utf[13]"
  return full and UTF8_MAX_BYTES or 3
end

---@param native string
---@return string
function types.base(native)
  return native:match "^%w+"
end

local MEMBERS = (1 - lpeg.P "(") ^ 0 * lpeg.Ct((lpeg.S "(," * syntax.TEXT) ^ 0)

---@param native string an ENUM or a SET
---@return string[]
function types.members(native)
  return MEMBERS:match(native)
end

---@param signed_bits integer
---@return kdts.Type
local function integer(signed_bits)
  if signed_bits > 64 then
    return { kind = "decimal", precision = 20, scale = 0 }
  end
  return { kind = "int", bits = signed_bits <= 16 and 16 or signed_bits <= 32 and 32 or 64 }
end

---@param length? integer in characters
---@param charset? string
---@return kdts.Type
local function characters(length, charset)
  if charset == "binary" then
    return { kind = "bytes", max_bytes = length }
  end
  local max_bytes = length and length * utf8_bytes_per_char(charset)
  return { kind = "text", max_chars = length, max_bytes = max_bytes }
end

---@param native string
---@param charset? string
---@param length? integer of the longest ENUM or SET value
---@return kdts.Type
function types.of(native, charset, length)
  local base = types.base(native)
  local size = math.tointeger(native:match "^%w+%((%d+)")
  local large_prefix = base:match "^(%a*)text$" or base:match "^(%a*)blob$"
  if INTEGER_BITS[base] then
    return integer(INTEGER_BITS[base] + (native:find " unsigned" and 1 or 0))
  elseif base == "bit" or base == "year" then
    return integer(base == "bit" and size + 1 or 16)
  elseif base == "decimal" then
    return { kind = "decimal", precision = size, scale = math.tointeger(native:match ",(%d+)") }
  elseif base == "float" or base == "double" then
    return { kind = "float", bits = base == "float" and 32 or 64 }
  elseif TIME_KINDS[base] then
    return { kind = TIME_KINDS[base], digits = size or 0 }
  elseif PLAIN_KINDS[base] then
    return { kind = PLAIN_KINDS[base] }
  elseif base == "inet6" then -- INET would respell it: no two servers shorten addresses alike
    return characters(INET6_CHARS, "ascii")
  elseif base == "binary" or base == "varbinary" or base == "vector" then
    return characters(size and base == "vector" and size * 4 or size, "binary")
  elseif GEOMETRIES[base] then
    return { kind = "bytes" }
  elseif large_prefix then
    return characters(LARGE_BYTES[large_prefix], base:find "blob" and "binary" or charset)
  end
  return characters(size or length, charset)
end

---@param sql string
---@param native string
---@return string
function types.readable(sql, native)
  local base = types.base(native)
  if base == "bit" then
    return ("CAST(%s AS UNSIGNED)"):format(sql)
  end
  return base == "vector" and ("CAST(%s AS BINARY)"):format(sql) or sql
end

---@param charset? string
---@return boolean whether the server might turn some of its bytes into a substitute character
function types.may_substitute(charset)
  return charset ~= nil and charset ~= "binary" and not WHOLLY_UNICODE[charset]
end

---The server writes ? or U+FFFD for bytes that it cannot convert, and does not always warn. This
---expression gives the stored bytes of such a value, and NULL for any other.
---@param sql string
---@param charset string
---@return string
function types.witness(sql, charset)
  local without_marks = ("REPLACE(%s, '?', '')"):format(sql)
  local converted = ("CONVERT(CONVERT(%s USING utf8mb4) USING binary)"):format(without_marks)
  local test = ("LOCATE(X'3F', %s)"):format(converted)
  if charset ~= "gb18030" and charset ~= "ascii" then -- one has a U+FFFD of its own, one makes none
    test = ("%s OR LOCATE(X'EFBFBD', %s)"):format(test, converted)
  end
  return ("IF(%s, CONVERT(%s USING binary), NULL)"):format(test, sql)
end

return types
