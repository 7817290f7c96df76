-- Every MySQL and MariaDB column type: { definition, family, extreme values as SQL }.
-- `random` makes another value. `unfit` are values that some target cannot hold. `key` marks types
-- that may be in a primary key and be a primary tag. `only` names the one server that has the type.
local types = {}

local function add(definition, family, edges, more)
  more = more or {}
  more.definition, more.family, more.edges = definition, family, edges
  types[#types + 1] = more
end

local function repeated(count, make)
  local parts = {}
  for index = 1, count do parts[index] = make() end
  return table.concat(parts)
end

local function hex(bytes)
  return "X'" .. bytes:gsub(".", function(byte) return ("%02X"):format(byte:byte()) end) .. "'"
end

local function digits(count) return repeated(count, function() return math.random(0, 9) end) end

for name, bits in ("TINYINT 8 SMALLINT 16 MEDIUMINT 24 INT 32 BIGINT 64"):gmatch "(%a+) (%d+)" do
  local all = -1 >> 64 - bits
  local max = all >> 1
  add(name, "number", { ~max, max, 0, -1 },
    { key = true, random = function() return math.random(~max, max) end })
  add(name .. " UNSIGNED", "number", { 0, ("%u"):format(max + 1), ("%u"):format(all) },
    { key = true, random = function() return ("%u"):format(math.random(0) & all) end })
end
add("BOOLEAN", "number", { 0, 1, 2, -128 })
add("INT(8) ZEROFILL", "number", { 0, 42, 4294967295 })
add("BIT(1)", "number", { 0, 1 })
add("BIT(63)", "number", { 49, math.maxinteger })
add("BIT(64)", "number", { 0, "18446744073709551615" })
add("YEAR", "number", { 0, 1901, 2155 }, { key = true })

local DECIMALS = "1,0 9,0 12,3 15,15 16,1 18,0 19,0 30,30 65,0 65,30"
for precision, scale in DECIMALS:gmatch "(%d+),(%d+)" do
  local whole, fraction = precision - scale, tonumber(scale)
  local widest = ("9"):rep(whole) .. "." .. ("9"):rep(fraction)
  local least = fraction > 0 and "." .. ("0"):rep(fraction - 1) .. "1" or "1"
  add(("DECIMAL(%s,%s)"):format(precision, scale), "number", { widest, "-" .. widest, least, 0 },
    { key = true, random = function() return "0" .. digits(whole) .. "." .. digits(fraction) end })
end

local function random_float(format, size)
  return function()
    local value
    repeat
      value = format:unpack(string.pack("i8", math.random(0)):sub(1, size))
    until math.abs(value) < math.huge
    return ("%.17e"):format(value)
  end
end

add("FLOAT", "float", {
  "3.4028234663852886e38", "-3.4028234663852886e38", "1.4e-45", "1.17549435e-38", "16777215",
  "0.1", "1e10", "0", "-0e0",
}, { random = random_float("f", 4) })
add("FLOAT(7,2)", "float", { "0.1", "-99999.99" })
add("DOUBLE", "float", {
  "5e-324", "-5e-324", "2.2250738585072014e-308", "1.7976931348623157e308",
  "-1.7976931348623157e308", "0.30000000000000004e0", "9007199254740993e0", "9223372036854775808e0",
  "-9223372036854775808e0", "123456789012345680000e0", "1e15", "1e21", "1e23", "100", "0", "-0e0",
}, { random = random_float("d", 8) })

local function random_time(format, first_s, last_s, fraction)
  return function()
    local text = os.date(format, math.random(first_s, last_s))
      :gsub("^%d+", function(year) return ("%04d"):format(year) end)
    return ("'%s%s'"):format(text, fraction and "." .. digits(fraction) or "")
  end
end

local YEAR_1, YEAR_2969 = -62135596800, 31556908800
add("DATE", "moment", { "'0001-01-01'", "'1582-10-10'", "'1969-12-31'", "'2024-02-29'" }, {
  unfit = { "'9999-12-31'", "'0000-00-00'", "'2023-02-31'", "'2019-07-00'" },
  random = random_time("!%Y-%m-%d", YEAR_1, YEAR_2969),
})
for _, fraction in ipairs { 0, 3, 6 } do
  local nines, some = "." .. ("9"):rep(fraction), fraction > 0 and fraction or nil
  add(("DATETIME(%d)"):format(fraction), "moment", {
    "'0001-01-01 00:00:00'", "'1677-09-21 00:12:43" .. nines .. "'", "'1970-01-01 00:00:00'",
    "'1969-12-31 23:59:59" .. nines .. "'", "'2262-04-12 00:00:00" .. nines .. "'",
    "'2969-12-31 23:59:59" .. nines .. "'", "'2970-01-01 00:00:00'",
  }, {
    time = true,
    unfit = { "'9999-12-31 23:59:59" .. nines .. "'", "'2970-01-01 00:00:01'", "'0000-00-00'" },
    random = random_time("!%Y-%m-%d %T", YEAR_1, YEAR_2969, some),
  })
  add(("TIMESTAMP(%d)"):format(fraction), "moment",
    { "'1970-01-01 00:00:01'", "'2038-01-19 03:14:07" .. nines .. "'" },
    { time = true, unfit = { 0 }, random = random_time("!%Y-%m-%d %T", 1, 0x7FFFFFFF, some) })
  add(("TIME(%d)"):format(fraction), "span",
    { "'-838:59:59'", "'838:59:58" .. nines .. "'", "'-00:00:00" .. nines .. "'", "'24:00:00'", 0 },
    { random = random_time("!-%H:%M:%S", 0, 86399, some) })
end

local PIECES = {
  "a", "Z", "0", " ", "'", '"', "\\", "\\x41", "\\N", "\t", "\n", "\r", "\1", "\127", "%", "$1",
  ";", "--", "/*", "),(", "é", "三", "🌡", "\u{FEFF}", "\u{FFFD}", "\u{10FFFF}", "e\u{301}",
}

local function text(value) return "_utf8mb4 " .. hex(value) end

local function random_piece() return PIECES[math.random(#PIECES)] end

local function random_text(pieces)
  return function()
    return text(repeated(math.random(0, pieces), random_piece))
  end
end

local ODD_TEXT = {}
for index, value in ipairs {
  "", " ", "a ", " a", "NULL", "null", "\\", "\\\\", "\\N", "\\.", "\\x41", "\\101", "'", "''",
  "'a'", "a\r\nb\t", "now()", "007", "1e3", "true", "b'a'", "2024-01-01", ("🌡"):rep(16),
} do
  ODD_TEXT[index] = text(value)
end
local ZERO_BYTES = { text "\0", text "a\0'\\é" }

add("CHAR(16)", "text", ODD_TEXT, { key = true, unfit = ZERO_BYTES, random = random_text(4) })
add("VARCHAR(16)", "text", ODD_TEXT, { key = true, unfit = ZERO_BYTES, random = random_text(4) })
add("CHAR(0)", "text", { "''" })
add("VARCHAR(300)", "text", { "REPEAT('🌡', 300)", "REPEAT('''', 300)", "REPEAT('\\\\', 300)" },
  { random = random_text(75) })
add("VARCHAR(4) CHARSET latin1", "text", { "'€€€€'", "X'81FF'" }, { key = true })
add("VARCHAR(4) CHARSET ascii", "text", { "'why?'", "'\\\\\\\\'''''" }, { key = true })
add("VARCHAR(4) CHARSET gbk", "text", { "'億誠三号'" }, { key = true })
add("VARCHAR(4) CHARSET utf16", "text", { "'𠮷𠮷𠮷𠮷'" })
add("NCHAR(4)", "text", { "'三号泵房'" })
add("TINYTEXT", "text", { "''", "REPEAT('x', 255)" }, { random = random_text(60) })
add("TEXT", "text", { "REPEAT('''', 65532)" },
  { unfit = { "REPEAT('x', 65534)", "REPEAT('x', 65535)" }, random = random_text(500) })
add("MEDIUMTEXT", "text", { "REPEAT('é', 32766)" }, { unfit = { "REPEAT('é', 32768)" } })
add("LONGTEXT", "text", { "''" }, { unfit = { "REPEAT('三', 100000)" } })
add("ENUM('Up', 'it''s', '三', '')", "text", { 1, 2, 3, 4 }, { key = true })
add("SET('a', 'b c', '三')", "text", { 0, 1, 7 })
add("JSON", "text", { [['{"b": 18446744073709551615, "a": "🌡\\u0000", "b": 1.0}']], "'null'" })
add("VARCHAR(9) COMPRESSED", "text", { "'squeezed'" }, { only = "mariadb" })

local function random_byte() return string.char(math.random(0, 255)) end

local function random_bytes(size)
  return function()
    return hex(repeated(math.random(0, size), random_byte))
  end
end

local ODD_BYTES = { hex "", hex "\0", hex "\0\0a\0", hex "\\x41", hex "\\\\''", hex "\xff\xc3(" }
add("BINARY(4)", "bytes", ODD_BYTES, { key = true, random = random_bytes(4) })
add("VARBINARY(4)", "bytes", ODD_BYTES, { key = true, random = random_bytes(4) })
add("TINYBLOB", "bytes", { "REPEAT(X'FF', 255)" }, { random = random_bytes(255) })
add("BLOB", "bytes", { "REPEAT(X'00', 65533)" }, { unfit = { "REPEAT(X'5C', 65535)" } })
add("MEDIUMBLOB", "bytes", ODD_BYTES)
add("LONGBLOB", "bytes", { hex "" }, { unfit = { "REPEAT(X'00FF', 100000)" } })
add("VECTOR(2)", "bytes", { "STRING_TO_VECTOR('[1,-3.4e38]')" }, { only = "mysql" })

for name, shape in pairs {
  GEOMETRY = "POINT(1e308 -5e-324)",
  POINT = "POINT(0.1 2)",
  LINESTRING = "LINESTRING(0 0,1 1)",
  POLYGON = "POLYGON((0 0,1 0,1 1,0 0))",
  MULTIPOINT = "MULTIPOINT(0 0,1 1)",
  MULTILINESTRING = "MULTILINESTRING((0 0,1 1))",
  MULTIPOLYGON = "MULTIPOLYGON(((0 0,1 0,1 1,0 0)))",
  GEOMETRYCOLLECTION = "GEOMETRYCOLLECTION(POINT(1 2))",
} do
  add(name, "bytes", { ("ST_GeomFromText('%s', 3857)"):format(shape) })
end

add("UUID", "spelt", { "'00000000-0000-0000-0000-000000000000'",
  "'123e4567-e89b-12d3-a456-426614174000'" }, { only = "mariadb", key = true })
add("INET4", "spelt", { "'0.0.0.0'", "'255.255.255.255'" }, { only = "mariadb", key = true })
add("INET6", "spelt", { "'::'", "'::1'", "'2001:db8::1'", "'::ffff:1.2.3.4'", "'::1.2.3.4'",
  "'1:0:2:3:4:5:6:7'", "'ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff'" }, { only = "mariadb" })

table.sort(types, function(a, b) return a.definition < b.definition end)

---The types of "mariadb" or "mysql".
return function(server)
  local list = {}
  for _, each in ipairs(types) do
    list[#list + 1] = (each.only or server) == server and each or nil
  end
  return list
end
