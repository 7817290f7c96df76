-- The type names of each KDTS source, by the family of their values. The first name of a family is
-- how a column that we describe to KDTS is spelled.
--
-- `digits`: of a second, where a type does not say. `casts`: families that DataX's JDBC reader
-- refuses or alters, and the SQL that reads them whole.

local INFLUXDB = {
  digits = 9,
  families = {
    bool = "boolean",
    int64 = "integer, long",
    uint64 = "unsigned",
    float64 = "float, double",
    text = "string",
    instant = "timestamp",
  },
}

local TDENGINE = {
  digits = 9,
  families = {
    bool = "bool",
    int16 = "smallint, tinyint, tinyint unsigned",
    int32 = "int, smallint unsigned",
    int64 = "bigint, int unsigned",
    uint64 = "bigint unsigned",
    float32 = "float",
    float64 = "double",
    decimal = "decimal",
    text = "varchar, nchar, binary",
    bytes = "varbinary, geometry",
    json = "json",
    instant = "timestamp",
  },
}

local FILES = {
  digits = 3,
  families =
    { bool = "boolean", int64 = "long", float64 = "double", text = "string", instant = "date" },
}

return {
  MYSQL = {
    digits = 6,
    quote = "`",
    casts = {
      flag = "(%s + 0)",
      bits = "(%s + 0)",
      duration = "CAST(%s AS CHAR)",
      float32 = "(%s + 0e0)", -- the server prints a FLOAT with six digits
    },
    families = {
      flag = "tinyint(1), boolean, bool",
      int16 = "smallint, tinyint, tinyint unsigned, year",
      int32 = "int, integer, mediumint, mediumint unsigned, smallint unsigned",
      int64 = "bigint, int unsigned, integer unsigned",
      uint64 = "bigint unsigned",
      bits = "bit",
      float32 = "float",
      float64 = "double, real",
      decimal = "decimal, numeric",
      text = "varchar, char, enum, set",
      long_text = "text, tinytext, mediumtext, longtext",
      bytes = "varbinary, binary",
      long_bytes = "blob, tinyblob, mediumblob, longblob, long varbinary, geometry, point, "
        .. "linestring, polygon",
      json = "json",
      date = "date",
      timestamp = "datetime",
      instant = "timestamp",
      duration = "time",
    },
  },
  POSTGRESQL = {
    digits = 6,
    quote = '"',
    casts = {
      other = "CAST(%s AS TEXT)",
      json = "CAST(%s AS TEXT)",
      uuid = "CAST(%s AS TEXT)",
      bool = "CAST(%s AS TEXT)",
      money = "CAST(%s AS NUMERIC)",
    },
    families = {
      bool = "boolean, bool",
      int16 = "smallint, int2, smallserial",
      int32 = "integer, int4, int, serial",
      int64 = "bigint, int8, bigserial",
      float32 = "real, float4",
      float64 = "double precision, float8",
      decimal = "numeric, decimal",
      money = "money",
      text = "varchar, character varying, char, character, bpchar",
      long_text = "text",
      long_bytes = "bytea, blob",
      json = "json, jsonb",
      uuid = "uuid",
      date = "date",
      time = "time, time without time zone",
      timestamp = "timestamp, timestamp without time zone",
      instant = "timestamptz, timestamp with time zone",
      other = "array, bit, varbit, box, cidr, circle, geometry, hstore, inet, interval, line, "
        .. "lseg, macaddr, path, point, polygon, timetz, unknown",
    },
  },
  ORACLE = {
    digits = 6,
    quote = '"',
    integer = "NUMBER(10,0)",
    casts = {
      other = "TO_CHAR(%s)",
      -- The driver gives these two type codes of its own.
      float32 = "TO_CHAR(%s)",
      float64 = "TO_CHAR(%s)",
      -- The session's format may leave out the century.
      zoned = "TO_CHAR(CAST(%s AS TIMESTAMP(9) WITH TIME ZONE), 'YYYY-MM-DD HH24:MI:SS.FFTZH:TZM')",
    },
    families = {
      bool = "boolean",
      float32 = "binary_float",
      float64 = "binary_double",
      decimal = "number",
      any_decimal = "float",
      text = "varchar2, nvarchar2, char, nchar",
      long_text = "clob, nclob, long",
      bytes = "raw",
      long_bytes = "blob, long raw",
      timestamp = "timestamp",
      seconds = "date",
      other = "interval day to second, interval year to month, rowid",
      zoned = "timestamp with time zone, timestamp with local time zone",
      unreadable = "bfile, sdo_geometry, xmltype",
    },
  },
  SQLSERVER = {
    digits = 7,
    quote = '"',
    casts = { other = "CAST(%s AS NVARCHAR(MAX))", bool = "CAST(%s AS INT)" },
    families = {
      bool = "bit",
      int16 = "smallint, tinyint",
      int32 = "int",
      int64 = "bigint",
      float32 = "real",
      float64 = "float",
      decimal = "decimal, numeric",
      money = "money, smallmoney",
      text = "nvarchar, varchar, char, nchar",
      long_text = "text, ntext, xml",
      bytes = "varbinary, binary",
      long_bytes = "image, timestamp, rowversion, geography, geometry, hierarchyid",
      uuid = "uniqueidentifier",
      date = "date",
      time = "time",
      timestamp = "datetime2",
      milliseconds = "datetime",
      seconds = "smalldatetime",
      other = "datetimeoffset, sql_variant",
    },
  },
  CLICKHOUSE = {
    digits = 3,
    families = {
      bool = "bool",
      int16 = "int16",
      int32 = "int32",
      int64 = "int64",
      float32 = "float32",
      float64 = "float64",
      decimal = "decimal",
      text = "string",
      date = "date",
      instant = "datetime64",
    },
  },
  KAIWUDB = { digits = 6, integer = "INT4", families = { int32 = "int4" } },
  TDENGINE2X = TDENGINE,
  TDENGINE3X = TDENGINE,
  INFLUXDB1X = INFLUXDB,
  INFLUXDB2X = INFLUXDB,
  OPENTSDB = {
    digits = 3,
    families = { float64 = "numeric", text = "string", instant = "timestamp" },
  },
  MONGODB = {
    digits = 3,
    families = {
      bool = "bool",
      int64 = "long, int",
      float64 = "double",
      text = "string",
      bytes = "bytes",
      instant = "date",
    },
  },
  FTP = FILES,
  HDFS = FILES,
}
