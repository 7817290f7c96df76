local databases = require "spec.support.databases"
local extremes = require "spec.engine.hazards.extremes"
local round_trip = require "spec.engine.properties.round_trip"
local rounds = require "spec.engine.properties.rounds"

if not databases.has_mysql8 then
  pending "round trips from MySQL, which `make tools` installs"
  return
end

describe("MySQL's column types and kinds of table", function()
  round_trip.describe({ it = it, lazy_setup = lazy_setup }, databases.mysql8, extremes "mysql")
end)

for _, tables in ipairs(rounds("mysql", 25)) do
  describe("MySQL's " .. tables.title, function()
    round_trip.describe({ it = it, lazy_setup = lazy_setup }, databases.mysql8, tables)
  end)
end
