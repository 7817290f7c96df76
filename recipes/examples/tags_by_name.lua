-- Finds each table's time and tags by a naming convention: `*_at` is the time, `*_id` tells series
-- apart, and `*_label` describes a series.
--
--   kdtslua recipes/examples/tags_by_name.lua --source mysql://mover@db1/plant \
--     --target kaiwudb://loader@kw1/plant_ts
local kdts = require "kdts"

---Gives nil if there are none, which leaves that role to the next rule or to the user.
local function ending_in(suffix, t, context)
  local names = {}
  for _, column in ipairs(t.columns) do
    if context.free[column.name] and column.name:sub(-#suffix) == suffix then
      table.insert(names, column.name)
    end
  end
  return names[1] and names
end

local function tags(t, context)
  local times = ending_in("_at", t, context)
  return {
    time = times and times[1],
    primary_tags = ending_in("_id", t, context),
    tags = ending_in("_label", t, context),
  }
end

return kdts.migration {
  description = "Copy tables into the time-series engine, with tags chosen by their names.",
  engine = "timeseries",
  rules = { tags = tags },
}
