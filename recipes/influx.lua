-- InfluxDB 1 or 2 into KaiwuDB's time-series engine, through KDTS.
--
--   kdtslua influx --kdts http://kdts1:8989 --from 2026-02-01 --to 2026-03-01 \
--     --source influxdb://mover@influx1/buoys --target kaiwudb://loader@kw1/buoys
--
-- 1. For InfluxDB 2, write influxdb2://ORG@HOST/BUCKET; the token is the password.
-- 2. KDTS describes the measurements with their tags; --primary-tags and --tags choose others.
-- 3. Review the plan: a table for each measurement, and whatever would be lost.
-- 4. KDTS creates the tables, and copies the range slice by slice.
local kdts = require "kdts"

local options = kdts.options {
  slice_seconds = { default = 86400, help = "How much of the range one query reads." },
  retention = { help = "How long KaiwuDB keeps rows, such as 90d. Default: for ever." },
}

return kdts.migration {
  description = "Copy InfluxDB measurements into KaiwuDB's time-series engine.",
  accepts = { "influxdb", "influxdb2" },
  engine = "timeseries",
  retention = options.retention,
  defaults = { read = { slice_seconds = options.slice_seconds } },
}
