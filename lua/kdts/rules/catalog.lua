-- The KaiwuDB types that kdtslua can fill. It is read at each use, so a recipe may change it.

---@class kdts.CatalogEntry
---@field kind kdts.Kind
---@field bits? integer
---@field takes? "width"|"digits"|"precision" what its brackets hold
---@field roles? table<kdts.Role, true> in a time-series table; nil: relational tables only
---@field unit? "bytes"|"characters" in a time-series table
---@field width? integer in a time-series table, if none is given
---@field instead? string the nearest type that a time-series table has

local VALUE = { value = true }
local TIME = { value = true, time = true }
local TAG = { value = true, tag = true }
local KEY = { value = true, tag = true, primary_tag = true }

local catalog = {}

---@type table<string, kdts.CatalogEntry>
catalog.types = {
  BOOL = { kind = "bool", roles = KEY },
  TINYINT = { kind = "int", bits = 8, instead = "INT2" },
  INT2 = { kind = "int", bits = 16, roles = KEY },
  INT4 = { kind = "int", bits = 32, roles = KEY },
  INT8 = { kind = "int", bits = 64, roles = KEY },
  FLOAT4 = { kind = "float", bits = 32, roles = TAG },
  FLOAT8 = { kind = "float", bits = 64, roles = TAG },
  DECIMAL = { kind = "decimal", takes = "precision", instead = "VARCHAR(68)" },
  CHAR = { kind = "text", takes = "width", roles = KEY, unit = "bytes", width = 1 },
  NCHAR = { kind = "text", takes = "width", roles = KEY, unit = "characters", width = 1 },
  VARCHAR = { kind = "text", takes = "width", roles = KEY, unit = "bytes", width = 254 },
  NVARCHAR = { kind = "text", takes = "width", roles = VALUE, unit = "characters", width = 63 },
  ["CHARACTER VARYING"] = { kind = "text", takes = "width", instead = "VARCHAR(254)" },
  TEXT = { kind = "text", instead = "VARCHAR(65534)" },
  CLOB = { kind = "text", instead = "VARCHAR(65534)" },
  JSONB = { kind = "text", instead = "VARCHAR(65534)" },
  UUID = { kind = "text", instead = "VARCHAR(36)" },
  INET = { kind = "text", instead = "VARCHAR(49)" },
  GEOMETRY = { kind = "text", roles = VALUE, unit = "bytes", width = 1023 },
  VARBYTES = { kind = "bytes", takes = "width", roles = TAG, unit = "bytes", width = 254 },
  BYTEA = { kind = "bytes", instead = "VARBYTES(65534)" },
  BLOB = { kind = "bytes", instead = "VARBYTES(65534)" },
  DATE = { kind = "date", instead = "TIMESTAMP(3)" },
  TIMESTAMP = { kind = "timestamp", takes = "digits", roles = TIME },
  TIMESTAMPTZ = { kind = "instant", takes = "digits", roles = TIME },
  TIME = { kind = "duration", takes = "digits", instead = "VARCHAR(18)" },
  INTERVAL = { kind = "duration", takes = "digits", instead = "VARCHAR(32)" },
}

---Other spellings.
---@type table<string, string>
catalog.aliases = {
  BOOLEAN = "BOOL",
  INT1 = "TINYINT",
  SMALLINT = "INT2",
  INT = "INT4",
  INTEGER = "INT4",
  BIGINT = "INT8",
  INT64 = "INT8",
  REAL = "FLOAT4",
  FLOAT = "FLOAT8",
  DOUBLE = "FLOAT8",
  ["DOUBLE PRECISION"] = "FLOAT8",
  NUMERIC = "DECIMAL",
  CHARACTER = "CHAR",
  STRING = "TEXT",
  JSON = "JSONB",
  BYTES = "BYTEA",
  ["TIME WITHOUT TIME ZONE"] = "TIME",
  ["TIMESTAMP WITHOUT TIME ZONE"] = "TIMESTAMP",
  ["TIMESTAMP WITH TIME ZONE"] = "TIMESTAMPTZ",
}

return catalog
