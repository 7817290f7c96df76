-- PostgreSQL into either of KaiwuDB's engines.
--
--   kdtslua postgresql --source postgresql://mover@pg1/depot --target kaiwudb://loader@kw1/depot
--
-- 1. Inspect the tables of every schema, or of --schema, and show the plan with its DDL.
-- 2. For --engine timeseries, give each table its --time and --primary-tags.
-- 3. Create the tables, and copy their rows as they were at one moment.
-- 4. Build indexes, foreign keys and, with --views, views. Read the target back and compare.
local kdts = require "kdts"

local options = kdts.options {
  skip_tables = { default = {}, help = "Tables to leave out." },
  where = { help = "An SQL condition that the copied rows meet." },
  split_by = { help = "For KDTS: an integer or text column by which channels share a table." },
  schema = { help = "The one schema to copy. Default: all; through KDTS, the login's own." },
}

local tables = {}
for _, name in ipairs(options.skip_tables) do
  tables[name] = false
end

return kdts.migration {
  description = "Copy PostgreSQL tables into KaiwuDB.",
  accepts = { "postgresql" },
  tables = tables,
  defaults = {
    where = options.where,
    read = { schema = options.schema, split_by = options.split_by },
  },
}
