-- `make bench`: runs the parts that are named, or all of them. See docs/performance.md.
local data = require "spec.bench.data"
local databases = require "spec.support.databases"

local PARTS = { "kaiwudb", "postgresql", "local", "growth" }

local source = data.sensor(databases.mysql(), 1000000)
for _, part in ipairs(arg[1] and arg or PARTS) do
  require("spec.bench." .. part)(source)
end
