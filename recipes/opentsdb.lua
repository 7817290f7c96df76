-- OpenTSDB into KaiwuDB's time-series engine, through KDTS.
--
--   kdtslua opentsdb --kdts http://kdts1:8989 --from 2026-02-01 --to 2026-03-01 \
--     --source opentsdb://tsdb1 --target kaiwudb://loader@kw1/weather \
--     --table wind --metrics speed,gust --tag-keys station
--
-- 1. Name the metrics, here wind.speed and wind.gust, and the tags of their points.
-- 2. Give the range in whole hours.
-- 3. Review the plan. KDTS then creates one table, with a column for each metric, and fills it.
local kdts = require "kdts"

local options = kdts.options {
  metrics = { default = {}, help = "The metrics' names, after the table's and a dot." },
  tag_keys = { default = {}, help = "The tags that tell series apart; one to four." },
  retention = { help = "How long KaiwuDB keeps rows, such as 90d. Default: for ever." },
}

local structure = { { name = "ts", type = "TIMESTAMPTZ" } }
for _, name in ipairs(options.metrics) do
  table.insert(structure, { name = name, type = "FLOAT8" })
end
for _, name in ipairs(options.tag_keys) do
  table.insert(structure, { name = name, type = "VARCHAR(128)" })
end

return kdts.migration {
  description = "Copy OpenTSDB metrics into KaiwuDB's time-series engine.",
  accepts = { "opentsdb" },
  engine = "timeseries",
  retention = options.retention,
  defaults = options.metrics[1] and {
    structure = structure,
    time = "ts",
    primary_tags = options.tag_keys,
  },
}
