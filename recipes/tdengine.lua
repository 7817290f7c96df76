-- TDengine into KaiwuDB's time-series engine.
--
--   kdtslua tdengine --source tdengine://root@taos1/reefers --target kaiwudb://loader@kw1/reefers
--
-- 1. Super tables and plain tables are found with their tags; --primary-tags and --tags choose
--    others. For TDengine 2, write tdengine2://; KDTS then needs --table, --columns, --time and
--    --primary-tags.
-- 2. Review the plan: each column's role and type, and whatever would be lost.
-- 3. The rows are copied: all, or those from --from to --to.
local kdts = require "kdts"

local options = kdts.options {
  columns = { help = [[The table's columns, as "NAME TYPE, ..." with KaiwuDB's types.]] },
  where = { help = "An SQL condition that the copied rows meet." },
  allow_rounding = { default = false, help = "Accept the floats that an old TDengine 2 rounds." },
  retention = { help = "How long KaiwuDB keeps rows, such as 90d. Default: for ever." },
}

return kdts.migration {
  description = "Copy TDengine tables into KaiwuDB's time-series engine.",
  accepts = { "tdengine", "tdengine2" },
  engine = "timeseries",
  retention = options.retention,
  defaults = {
    structure = kdts.structure(options.columns),
    where = options.where,
    read = options.allow_rounding and { allow_rounding = true } or nil,
  },
}
