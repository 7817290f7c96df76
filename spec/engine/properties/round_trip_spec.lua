local databases = require "spec.support.databases"
local round_trip = require "spec.engine.properties.round_trip"
local rounds = require "spec.engine.properties.rounds"

for _, tables in ipairs(rounds("mariadb", 5)) do
  describe(tables.title, function()
    round_trip.describe({ it = it, lazy_setup = lazy_setup }, databases.mysql, tables)
  end)
end
