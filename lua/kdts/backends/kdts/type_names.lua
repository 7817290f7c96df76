-- The type names of each KDTS source, by the family of their values. The first name of a family is
-- how a column that we describe to KDTS is spelled. A connector that has such a table gives it.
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
  families = require("kdts.connectors.tdengine.types").families,
}

local FILES = {
  digits = 3,
  families =
    { bool = "boolean", int64 = "long", float64 = "double", text = "string", instant = "date" },
}

return {
  MYSQL = {
    digits = 6,
    casts = {
      flag = "(%s + 0)",
      bits = "(%s + 0)",
      duration = "CAST(%s AS CHAR)",
      float32 = "(%s + 0e0)", -- the server prints a FLOAT with six digits
    },
    families = require("kdts.connectors.mysql.types").families,
  },
  POSTGRESQL = {
    digits = 6,
    casts = {
      other = "CAST(%s AS TEXT)",
      json = "CAST(%s AS TEXT)",
      uuid = "CAST(%s AS TEXT)",
      bool = "CAST(%s AS TEXT)",
      money = "CAST(%s AS NUMERIC)",
    },
    families = require("kdts.connectors.postgresql.types").families,
  },
  ORACLE = {
    digits = 6,
    integer = "NUMBER(10,0)",
    casts = {
      other = "TO_CHAR(%s)",
      -- The driver gives these two type codes of its own.
      float32 = "TO_CHAR(%s)",
      float64 = "TO_CHAR(%s)",
      -- The session's format may leave out the century.
      zoned = "TO_CHAR(CAST(%s AS TIMESTAMP(9) WITH TIME ZONE), 'YYYY-MM-DD HH24:MI:SS.FFTZH:TZM')",
    },
    families = require("kdts.connectors.oracle.types").families,
  },
  SQLSERVER = {
    digits = 7,
    casts = { other = "CAST(%s AS NVARCHAR(MAX))", bool = "CAST(%s AS INT)" },
    families = require("kdts.connectors.sqlserver.types").families,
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
