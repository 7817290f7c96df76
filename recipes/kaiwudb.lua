-- One KaiwuDB into another, or one engine into the other, through KDTS.
--
--   kdtslua kaiwudb --kdts http://kdts1:8989 --engine timeseries \
--     --source kaiwudb://mover@old/tides --target kaiwudb://loader@kw1/tides \
--     --table levels --columns "at TIMESTAMPTZ, metres FLOAT8, gauge INT4" \
--     --time at --primary-tags gauge --from 2026-02-01 --to 2026-03-01
--
-- 1. Name a table and its columns, since KDTS cannot describe KaiwuDB.
-- 2. If the source's engine is not the target's, add ?engine=relational or timeseries to its URL.
-- 3. For a time-series source, give --time, --from and --to.
-- 4. Review the plan. KDTS then creates the table and copies the rows.
local kdts = require "kdts"

local options = kdts.options {
  columns = { help = [[The table's columns, as "NAME TYPE, ..." with KaiwuDB's types.]] },
  where = { help = "An SQL condition that the copied rows meet." },
}

return kdts.migration {
  description = "Copy a table from one KaiwuDB database into another.",
  accepts = { "kaiwudb" },
  defaults = { structure = kdts.structure(options.columns), where = options.where },
}
