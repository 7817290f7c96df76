-- Text, ORC, Parquet or RCFile files in HDFS into KaiwuDB's time-series engine, through KDTS.
--
--   kdtslua hdfs --kdts http://kdts1:8989 \
--     --source hdfs://mover@namenode/lake/weigh --target kaiwudb://loader@kw1/harbor \
--     --table weighings --columns "at TIMESTAMPTZ, kg FLOAT8, bridge INT4" --format orc \
--     --time at --primary-tags bridge
--
-- 1. Name the table to fill, and the files' columns in their order.
-- 2. Say how the files are written. On a secured cluster, add --principal and --keytab.
-- 3. Review the plan. KDTS then creates the table and loads the files.
local kdts = require "kdts"

local options = kdts.options {
  columns = { help = [[The files' columns, as "NAME TYPE, ..." with KaiwuDB's types.]] },
  delimiter = { help = [[The character between values; \t is a tab. Default: a comma.]] },
  encoding = { help = "Such as GBK. Default: UTF-8." },
  time_format = { help = [[Such as "%d/%m/%Y %H:%M:%S". Default: 2024-01-31 08:00:00.]] },
  format = { choices = { "text", "orc", "parquet", "rcfile" }, help = "Default: by extension." },
  principal = { help = "The Kerberos principal." },
  keytab = { help = "The path of its keytab, on the KDTS server." },
}

return kdts.migration {
  description = "Load files from HDFS into KaiwuDB's time-series engine.",
  accepts = { "hdfs" },
  engine = "timeseries",
  defaults = {
    structure = kdts.structure(options.columns),
    read = {
      format = options.format,
      delimiter = options.delimiter == "\\t" and "\t" or options.delimiter,
      encoding = options.encoding,
      time_format = options.time_format,
      kerberos = (options.principal or options.keytab)
        and { principal = options.principal, keytab = options.keytab },
    },
  },
}
