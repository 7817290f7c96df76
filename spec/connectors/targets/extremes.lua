-- The hardest values of each type.
--
-- `shown_as` says how to compare what the system's own client prints; by default, as it is. A value
-- may be a table with `refused`, the targets whose rule keeps it out ("scheme" or "scheme engine"),
-- or `rehearsed`, what a rehearsal target stores for it.
local every_byte = {}
for byte = 0, 255 do
  every_byte[#every_byte + 1] = string.char(byte)
end

local TEXTS = {
  "", " pad  ", "it's \"q\" ''", "a\\nb\\x41\\", "l1\nl2\r\n\tt", "NULL", "\\N", "😀𠀀é水", "007",
  "'),(1,$1); --",
}

local function texts_and(extra)
  return table.move(TEXTS, 1, #TEXTS, 2, { extra })
end

local ZERO_BYTE = { "a\0'\\b\0", refused = { "postgresql", "sqlite" } }
local NAN = { 0 / 0, refused = { "sqlite" } }
local MINUS_INFINITY =
  { -math.huge, refused = { "kaiwudb timeseries", "postgresql timeseries", "sqlite timeseries" } }
local BYTES = { "", "\0", "\\x41'", table.concat(every_byte) }
local NINES = ("9"):rep(35) .. "." .. ("9"):rep(30)

local both = {
  { type = "BOOL", shown_as = "bool", true, false },
  { type = "INT2", -32768, 32767, 0 },
  { type = "INT4", -2147483648, 2147483647 },
  { type = "INT8", math.mininteger, math.maxinteger, 9007199254740993 },
  {
    type = "FLOAT4", shown_as = "float",
    3.4028234663852886e38, -3.4028234663852886e38, 1.401298464324817e-45, 0.10000000149011612,
    -9.999999717180685e-10, -0.0, 16777216.0, math.huge, NAN, MINUS_INFINITY,
  },
  {
    type = "FLOAT8", shown_as = "float",
    1.7976931348623157e308, -1.7976931348623157e308, 5e-324, -2.2250738585072014e-308,
    0.30000000000000004, -0.0, 0.0, 1e22, 1.2345678901234568e20, -1.0, math.huge, NAN,
    MINUS_INFINITY,
  },
  { type = "VARCHAR(40)", shown_as = "text", table.unpack(texts_and(ZERO_BYTE)) },
  { type = "NVARCHAR(20)", shown_as = "text", table.unpack(texts_and(ZERO_BYTE)) },
}

local timeseries = {
  { type = "VARBYTES(256)", shown_as = "bytes", table.unpack(BYTES) },
  { type = "CHAR(40)", shown_as = "text", table.unpack(TEXTS) },
  { type = "NCHAR(20)", shown_as = "text", table.unpack(TEXTS) },
  { type = "VARCHAR(40)", role = "primary_tag", shown_as = "text", table.unpack(TEXTS) },
  { type = "VARCHAR(40)", role = "tag", shown_as = "text", table.unpack(TEXTS) },
  { type = "INT8", role = "tag", math.mininteger, math.maxinteger },
  { type = "FLOAT4", role = "tag", shown_as = "float", 1.401298464324817e-45, -0.0 },
  { type = "VARBYTES(256)", role = "tag", shown_as = "bytes", table.unpack(BYTES) },
  { type = "BOOL", role = "tag", shown_as = "bool", true, false },
  { type = "INT2", role = "tag", -32768, 32767 },
  { type = "INT4", role = "tag", -2147483648, 2147483647 },
  { type = "FLOAT8", role = "tag", shown_as = "float", 5e-324, -0.0, math.huge, NAN },
  { type = "CHAR(40)", role = "tag", shown_as = "text", table.unpack(TEXTS) },
  { type = "NCHAR(20)", role = "tag", shown_as = "text", table.unpack(TEXTS) },
  { type = "VARCHAR(65534)", role = "tag", shown_as = "text", ("'"):rep(65532) },
  { type = "VARBYTES(65534)", role = "tag", shown_as = "bytes", ("\0"):rep(65533) },
  { type = "BOOL", role = "primary_tag", shown_as = "bool", true, false },
  { type = "INT2", role = "primary_tag", -32768, 32767, -1 },
  { type = "INT8", role = "primary_tag", math.mininteger, math.maxinteger, -1 },
  { type = "CHAR(4)", role = "primary_tag", shown_as = "text", "", "a ", "full", "😀" },
  { type = "NCHAR(2)", role = "primary_tag", shown_as = "text", "", "a ", "😀𠀀" },
  { type = "VARCHAR(128)", role = "primary_tag", shown_as = "text", "", ("😀"):rep(32) },
  { type = "CHAR(4)", shown_as = "text", "full", "😀" },
  { type = "NCHAR(2)", shown_as = "text", "😀𠀀" },
  { type = "NVARCHAR(16383)", shown_as = "text", ("😀"):rep(16383) },
  { type = "VARBYTES(65534)", shown_as = "bytes", ("\xff"):rep(65534) },
  { type = "VARCHAR(65534)", shown_as = "text", ("'"):rep(65534) },
  {
    type = "TIMESTAMPTZ(3)", shown_as = "time",
    "0001-01-01 00:00:00", "1969-12-31 23:59:59.999", "2970-01-01 00:00:00",
  },
  {
    type = "TIMESTAMP(6)", shown_as = "time",
    "0001-01-01 00:00:00", "1969-12-31 23:59:59.999999", "2024-02-29 12:00:00.000001",
  },
  {
    type = "TIMESTAMPTZ(9)", shown_as = "time",
    { "1970-01-01 00:00:00.000000001", rehearsed = "1" },
    { "2024-01-01 00:00:00.123456789", rehearsed = "1704067200123456789" },
    { "2262-01-01 00:00:00", rehearsed = "9214646400000000000" },
  },
}

local relational = {
  { type = "TEXT", shown_as = "text", table.unpack(texts_and(("水"):rep(100000))) },
  { type = "BYTEA", shown_as = "bytes", table.unpack(BYTES) },
  { type = "DECIMAL(65,30)", NINES, "-" .. NINES, "1." .. ("0"):rep(29) .. "1" },
  { type = "DECIMAL(20,0)", "18446744073709551615", "0", "10000", "-100000000" },
  { type = "DECIMAL", "1.50", "0.00001", "-0.1", "1234.5678", "12345.00000", "0.000", "NaN" },
  { type = "DATE", "0001-01-01", "1582-10-10", "1999-12-31", "9999-12-31" },
  { type = "TIME(6)", shown_as = "clock", "00:00:00", "23:59:59.999999", "24:00:00" },
  { type = "INTERVAL", "838:59:59.999999", "-838:59:59.999999", "00:00:00", "-00:00:00.000001" },
  {
    type = "TIMESTAMP(6)", shown_as = "time",
    "0001-01-01 00:00:00", "1969-12-31 23:59:59.999999", "9999-12-31 23:59:59.999999",
  },
  {
    type = "TIMESTAMPTZ(6)", shown_as = "time",
    "0001-01-01 00:00:00", "1999-12-31 23:59:59.999999", "9999-12-31 23:59:59.999999",
  },
  { type = "UUID", "ffffffff-ffff-ffff-ffff-ffffffffffff", "00000000-0000-0000-0000-000000000000" },
  { type = "INET", "2001:db8::1/64", "192.0.2.1" },
  { type = "JSONB", '{"a": "q\\"b\\\\s\\nn", "u": "😀水"}', "[9223372036854775808, 1.10]", "null" },
}

return {
  timeseries = table.move(both, 1, #both, #timeseries + 1, timeseries),
  relational = table.move(both, 1, #both, #relational + 1, relational),
}
