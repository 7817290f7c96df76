-- Oracle into either of KaiwuDB's engines.
--
--   kdtslua oracle --source 'oracle://mover@ora1:2484/FLEET?service=PORTS' \
--     --target kaiwudb://loader@kw1/fleet
--
-- 1. Inspect the tables of the owner in the URL, through Oracle's ODBC driver or a KDTS server.
--    Names are as Oracle stores them: capitals.
-- 2. For --engine timeseries, give each table its --time and --primary-tags.
-- 3. Review the plan: its DDL, and each type that could lose something.
-- 4. Create the tables, and copy the rows.
local kdts = require "kdts"

local options = kdts.options {
  skip_tables = { default = {}, help = "Tables to leave out." },
  where = { help = "An SQL condition that the copied rows meet." },
  split_by = { help = "With KDTS: an integer or text column by which channels share a table." },
}

local tables = {}
for _, name in ipairs(options.skip_tables) do
  tables[name] = false
end

return kdts.migration {
  description = "Copy Oracle tables into KaiwuDB.",
  accepts = { "oracle" },
  tables = tables,
  defaults = {
    where = options.where,
    read = { split_by = options.split_by },
  },
}
