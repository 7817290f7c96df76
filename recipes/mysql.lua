-- MySQL or MariaDB into KaiwuDB's relational engine.
--
--   kdtslua mysql --source mysql://mover@db1/shop --target kaiwudb://loader@kw1/shop
--
-- 1. Inspect the source's tables, and show the plan with its DDL. Nothing is written before a yes.
-- 2. Create the tables with their primary keys, checks, defaults and comments.
-- 3. Copy the rows, then build indexes, foreign keys and, with --views, views.
-- 4. Read the target back and compare. Triggers and routines are listed, not carried over.
local kdts = require "kdts"

local options = kdts.options {
  skip_tables = { default = {}, help = "Tables to leave out." },
  booleans = { default = false, help = "Make TINYINT(1) a BOOL; values but 0 and 1 are rejected." },
}

local tables = {}
for _, name in ipairs(options.skip_tables) do
  tables[name] = false
end

return kdts.migration {
  description = "Copy a MySQL or MariaDB database into KaiwuDB's relational engine.",
  accepts = { "mysql" },
  engine = "relational",
  tables = tables,
  -- MySQL's BOOLEAN is a TINYINT(1), which may hold any small number, so by default it stays one.
  types = { ["tinyint(1)"] = options.booleans and "BOOL" or nil },
}
