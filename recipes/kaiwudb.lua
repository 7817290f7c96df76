-- One KaiwuDB into another, or one engine into the other.
--
--   kdtslua kaiwudb --engine timeseries \
--     --source kaiwudb://mover@old/tides --target kaiwudb://loader@kw1/tides
--
-- 1. Inspect the tables. A time-series table brings its own time column and tags.
-- 2. Review the plan. The tables are then created, copied and compared.
--
-- KDTS cannot describe KaiwuDB. Through it, give --table and --columns, and for a time-series
-- source --time, --primary-tags, --from and --to; see docs/sources/kaiwudb.md.
local kdts = require "kdts"

local options = kdts.options {
  columns = { help = [[For KDTS: the table's columns, as "NAME TYPE, ..." with KaiwuDB's types.]] },
  schema = { help = "The one schema to copy. Default: all." },
  skip_tables = { default = {}, help = "Tables to leave out." },
  where = { help = "An SQL condition that the copied rows meet." },
}

local tables = {}
for _, name in ipairs(options.skip_tables) do
  tables[name] = false
end

return kdts.migration {
  description = "Copy tables from one KaiwuDB database into another.",
  accepts = { "kaiwudb" },
  tables = tables,
  defaults = {
    structure = kdts.structure(options.columns),
    where = options.where,
    read = { schema = options.schema },
  },
}
