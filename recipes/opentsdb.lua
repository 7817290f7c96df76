-- OpenTSDB into KaiwuDB's time-series engine.
--
--   kdtslua opentsdb --source opentsdb://tsdb1 --target kaiwudb://loader@kw1/weather
--
-- 1. Each metric becomes a table, with its tags. To put wind.speed and wind.gust side by side in
--    one table instead, add: --table wind --metrics speed,gust
-- 2. KDTS needs that form, and also --tag-keys, and --from and --to in whole hours.
-- 3. Review the plan. The tables are then created and filled.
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
    primary_tags = options.tag_keys[1] and options.tag_keys,
  },
}
