-- ClickHouse into either of KaiwuDB's engines, through KDTS.
--
--   kdtslua clickhouse --kdts http://kdts1:8989 \
--     --source clickhouse://mover@ch1/gates --target kaiwudb://loader@kw1/gates \
--     --table passes --columns "gate VARCHAR(16), axles INT4"
--
-- 1. Name a table and its columns, since KDTS cannot describe ClickHouse.
-- 2. For --engine timeseries, also give --time and --primary-tags.
-- 3. Review the plan. KDTS then creates the table and copies the rows.
local kdts = require "kdts"

local options = kdts.options {
  columns = { help = [[The table's columns, as "NAME TYPE, ..." with KaiwuDB's types.]] },
  where = { help = "An SQL condition that the copied rows meet." },
}

return kdts.migration {
  description = "Copy a ClickHouse table into KaiwuDB.",
  accepts = { "clickhouse" },
  defaults = { structure = kdts.structure(options.columns), where = options.where },
}
