-- Files in HDFS into KaiwuDB's time-series engine.
--
--   kdtslua hdfs --source webhdfs://mover@nn1/lake/weigh --target kaiwudb://loader@kw1/harbor \
--     --table weighings --time at --primary-tags bridge
--
-- 1. Name the table to fill. The builtin backend infers its columns; a KDTS server takes hdfs://
--    and needs them all, in order: --columns "at TIMESTAMPTZ, kg FLOAT8, bridge INT4"
-- 2. Say how the files are written, as for files.lua. Kerberos and RCFile need a KDTS server.
-- 3. Review the plan. The table is then created, and the files are loaded.
local kdts = require "kdts"

local options = kdts.options {
  principal = { help = "The Kerberos principal." },
  keytab = { help = "The path of its keytab, on the KDTS server." },
  kdts_timezone = { help = "The zone in which the KDTS server reads a time with no offset." },
}

return kdts.extend("files", {
  description = "Load files from HDFS into KaiwuDB's time-series engine.",
  accepts = { "hdfs", "webhdfs" },
  engine = "timeseries",
  kdts = { timezone = options.kdts_timezone },
  defaults = {
    read = {
      kerberos = (options.principal or options.keytab)
        and { principal = options.principal, keytab = options.keytab },
    },
  },
})
