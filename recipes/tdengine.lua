-- TDengine into KaiwuDB's time-series engine, through KDTS.
--
--   kdtslua tdengine --kdts http://kdts1:8989 \
--     --source tdengine://root@taos1/reefers --target kaiwudb://loader@kw1/reefers
--
-- 1. KDTS describes TDengine 3's tables with their tags; --primary-tags and --tags choose others.
--    For TDengine 2 (tdengine2://), give --table, --columns, --time and --primary-tags.
-- 2. Review the plan: each column's role and type, and whatever would be lost.
-- 3. KDTS creates the tables and copies the rows, all of them or those from --from to --to.
local kdts = require "kdts"

local options = kdts.options {
  columns = { help = [[The table's columns, as "NAME TYPE, ..." with KaiwuDB's types.]] },
  where = { help = "An SQL condition that the copied rows meet." },
  retention = { help = "How long KaiwuDB keeps rows, such as 90d. Default: for ever." },
}

return kdts.migration {
  description = "Copy TDengine tables into KaiwuDB's time-series engine.",
  accepts = { "tdengine", "tdengine2" },
  engine = "timeseries",
  retention = options.retention,
  defaults = { structure = kdts.structure(options.columns), where = options.where },
}
