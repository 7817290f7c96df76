-- MySQL or MariaDB into KaiwuDB's time-series engine.
--
--   kdtslua mysql_to_ts --source mysql://mover@db1/plant --target kaiwudb://loader@kw1/plant_ts \
--     --table readings --time taken_at --primary-tags device_id --tags site
--
-- 1. Give each table a time column, one to four primary tags that tell its series apart, and any
--    tags that stay constant within a series. At a terminal, what is missing is asked for.
-- 2. Review the plan: each column's role and type, and whatever KaiwuDB would lose.
-- 3. Create the time-series database and its tables, and copy the rows.
-- 4. Read the target back and compare.
local kdts = require "kdts"

local options = kdts.options {
  retention = { help = "How long KaiwuDB keeps rows, such as 90d. Default: for ever." },
  partition_interval = { help = "The span of a new database's partitions, such as 10d." },
}

return kdts.migration {
  description = "Copy MySQL or MariaDB tables into KaiwuDB's time-series engine.",
  accepts = { "mysql" },
  engine = "timeseries",
  retention = options.retention,
  partition_interval = options.partition_interval,
}
