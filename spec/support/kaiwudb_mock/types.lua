-- KaiwuDB's column types, and the PostgreSQL types that hold them.
local fault = require "spec.support.kaiwudb_mock.fault"
local sql = require "spec.support.kaiwudb_mock.sql"

local types = {}

local BASES, ALIASES = {}, {}
for base, facts in pairs({
  -- family, OID, PostgreSQL's type, name in information_schema, other spellings, default width
  BOOL = { "bool", 16, "bool", "boolean", "boolean" },
  INT1 = { "int", 91000, "int2", "tinyint", "tinyint" },
  INT2 = { "int", 21, "int2", "smallint", "smallint" },
  INT4 = { "int", 23, "int4", "integer", "int integer" },
  INT8 = { "int", 20, "int8", "bigint", "bigint int64 serial serial8 bigserial" },
  FLOAT4 = { "float", 700, "float4", "real", "real" },
  FLOAT8 = { "float", 701, "float8", "double precision", "float double" },
  DECIMAL = { "decimal", 1700, "numeric", "numeric", "numeric dec" },
  STRING = { "text", 25, "text", "text", "text" },
  CHAR = { "text", 1042, "varchar", "character", "character", 1 },
  NCHAR = { "text", 91002, "varchar", "character", "", 1 },
  VARCHAR = { "text", 1043, "varchar", "character varying" },
  NVARCHAR = { "text", 91004, "varchar", "character varying" },
  CLOB = { "text", 91010, "text", "clob" },
  CITEXT = { "text", 91014, "text", "citext" },
  GEOMETRY = { "text", 91008, "text", "geometry" },
  BYTES = { "bytes", 17, "bytea", "bytea", "bytea" },
  VARBYTES = { "bytes", 91006, "bytea", "varbytea" },
  BLOB = { "bytes", 91012, "bytea", "blob" },
  DATE = { "date", 1082, "date", "date" },
  TIME = { "time", 1083, "time", "time without time zone" },
  TIMETZ = { "time", 1266, "timetz", "time with time zone" },
  TIMESTAMP = { "timestamp", 1114, "timestamp", "timestamp without time zone" },
  TIMESTAMPTZ = { "timestamp", 1184, "timestamptz", "timestamp with time zone" },
  INTERVAL = { "interval", 1186, "interval", "interval" },
  JSONB = { "json", 3802, "json", "jsonb", "json" },
  BIT = { "bit", 1560, "bit", "bit" },
  VARBIT = { "bit", 1562, "varbit", "bit varying" },
  UUID = { "uuid", 2950, "uuid", "uuid" },
  INET = { "inet", 869, "inet", "inet" },
}) do
  BASES[base] = facts
  for spelling in pairs(sql.set(base:lower() .. " " .. (facts[5] or ""))) do
    ALIASES[spelling] = base
  end
end

local SIZED = sql.set "numeric varchar time timetz timestamp timestamptz interval bit varbit"
local POSTGRESQL_MAX_WIDTH = 10485760

function types.new(base, sizes)
  local family, oid, stored, standard, _, default_width = table.unpack(BASES[base], 1, 6)
  local suffix = sizes[1] and "(" .. table.concat(sizes, ",") .. ")" or ""
  local is_sized = SIZED[stored] and (sizes[1] or 0) <= POSTGRESQL_MAX_WIDTH
  return {
    base = base,
    name = base .. suffix,
    family = family,
    oid = oid,
    stored = is_sized and stored .. suffix or stored,
    standard = standard,
    sizes = sizes,
    width = (family == "text" or family == "bytes") and (sizes[1] or default_width) or nil,
    bits = family == "int" and 8 * tonumber(base:sub(-1)) or nil,
  }
end

function types.from_oid(oid)
  for base, facts in pairs(BASES) do
    if facts[2] == oid then
      return types.new(base, {})
    end
  end
  return { name = "OID " .. oid, oid = oid, sizes = {} }
end

local function array_of(element)
  fault.unless(element.family ~= "json", "0A000", "arrays of jsonb not allowed")
  return {
    name = element.name .. "[]",
    family = "array",
    stored = element.stored .. "[]",
    standard = "ARRAY",
    sizes = {},
  }
end

function types.parse(cursor)
  local word = cursor:peek()
  local base = ALIASES[word] or cursor:refuse()
  cursor:take()
  cursor:accept("precision")
  local varying = cursor:accept("varying")
  local sizes = cursor:peek() == "(" and cursor:list(cursor.integer) or {}
  if varying then
    base = "VAR" .. base
  elseif cursor:accept("with time zone") then
    base = base .. "TZ"
  end
  cursor:accept("without time zone")
  local type = types.new(base, sizes)
  type.serial, type.varying = word:find("serial") ~= nil, varying
  return cursor:accept("[ ]") and array_of(type) or type
end

return types
