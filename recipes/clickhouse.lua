-- ClickHouse into either of KaiwuDB's engines.
--
--   kdtslua clickhouse --source clickhouse://mover@ch1/gates --target kaiwudb://loader@kw1/gates
--
-- 1. Tables and columns are discovered. KDTS needs them named, with --table and --columns.
-- 2. For --engine timeseries, also give --time and --primary-tags.
-- 3. Review the plan. The tables are then created, and the rows copied.
local kdts = require "kdts"

local options = kdts.options {
  columns = { help = [[The table's columns, as "NAME TYPE, ..." with KaiwuDB's types.]] },
  where = { help = "An SQL condition that the copied rows meet." },
}

return kdts.migration {
  description = "Copy ClickHouse tables into KaiwuDB.",
  accepts = { "clickhouse" },
  defaults = { structure = kdts.structure(options.columns), where = options.where },
}
