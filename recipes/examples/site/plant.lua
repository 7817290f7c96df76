-- Some hundreds of tables: one for each meter, and one for each kind of sensor.
local kdts = require "kdts"
local site = require "site"

return kdts.extend(site.rules, {
  source = site.connections.plant,
  target = site.connections.history,
  engine = "timeseries",
  groups = {
    { match = { pattern = "^meter_(%d+)$" }, into = "meters", shard_tag = "meter" },
    { match = "tbl_*Sensor*", primary_tags = { "sensor_id" } },
  },
})
