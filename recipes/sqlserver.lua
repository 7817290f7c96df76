-- SQL Server into either of KaiwuDB's engines.
--
--   kdtslua sqlserver --source sqlserver://mover@sql1/yard --target kaiwudb://loader@kw1/yard
--
-- 1. Inspect the tables, through Microsoft's ODBC driver or a KDTS server. TLS is verified unless
--    the URL has ?tls=require or ?tls=off.
-- 2. For --engine timeseries, give each table its --time and --primary-tags.
-- 3. Review the plan: its DDL, and each type that could lose something.
-- 4. Create the tables, and copy the rows.
local kdts = require "kdts"

local options = kdts.options {
  skip_tables = { default = {}, help = "Tables to leave out." },
  where = { help = "An SQL condition that the copied rows meet." },
  split_by = { help = "With KDTS: an integer or text column by which channels share a table." },
  schema = { help = "The schema that holds the tables. Default: the login's own." },
}

local tables = {}
for _, name in ipairs(options.skip_tables) do
  tables[name] = false
end

return kdts.migration {
  description = "Copy SQL Server tables into KaiwuDB.",
  accepts = { "sqlserver" },
  tables = tables,
  defaults = {
    where = options.where,
    read = { schema = options.schema, split_by = options.split_by },
  },
}
