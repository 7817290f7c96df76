local databases = require "spec.support.databases"
local extremes = require "spec.engine.hazards.extremes"
local round_trip = require "spec.engine.properties.round_trip"

describe("MariaDB's column types and kinds of table", function()
  round_trip.describe({ it = it, lazy_setup = lazy_setup }, databases.mysql, extremes "mariadb")
end)
