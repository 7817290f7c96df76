-- Oracle into either of KaiwuDB's engines, through KDTS.
--
--   kdtslua oracle --kdts http://kdts1:8989 \
--     --source 'oracle://mover@ora1/FLEET?service=PORTS' --target kaiwudb://loader@kw1/fleet
--
-- 1. KDTS describes the tables of the owner in the URL. Names are as Oracle stores them: capitals.
-- 2. For --engine timeseries, give each table its --time and --primary-tags.
-- 3. Review the plan: the DDL that KDTS will run, and each type that could lose something.
-- 4. KDTS creates the tables, and copies each with a script of its own.
local kdts = require "kdts"

local options = kdts.options {
  skip_tables = { default = {}, help = "Tables to leave out." },
  where = { help = "An SQL condition that the copied rows meet." },
  split_by = { help = "An integer or text column by which channels share a table." },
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
