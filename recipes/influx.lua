-- InfluxDB 1 or 2 into KaiwuDB's time-series engine.
--
--   kdtslua influx --source influxdb://mover@influx1/buoys --target kaiwudb://loader@kw1/buoys
--
-- 1. For InfluxDB 2, write influxdb2://ORG@HOST/BUCKET; the token is the password.
-- 2. The measurements are found with their tags; --primary-tags and --tags choose others.
-- 3. Review the plan: a table for each measurement, and whatever would be lost.
-- 4. The points are copied: all, or those from --from to --to. KDTS needs both.
local kdts = require "kdts"

local options = kdts.options {
  slice_seconds = { default = 0, help = "How much time one query of KDTS reads; 0 is a day." },
  retention = { help = "How long KaiwuDB keeps rows, such as 90d. Default: for ever." },
}

return kdts.migration {
  description = "Copy InfluxDB measurements into KaiwuDB's time-series engine.",
  accepts = { "influxdb", "influxdb2" },
  engine = "timeseries",
  retention = options.retention,
  defaults = options.slice_seconds ~= 0 and { read = { slice_seconds = options.slice_seconds } }
    or nil,
}
