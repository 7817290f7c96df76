local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local extremes = require "spec.engine.hazards.extremes"
local migration = require "spec.support.migration"
local round_trip = require "spec.engine.properties.round_trip"

local IMPORTED = {
  name = "kaiwudb (bulk import)", system = "kaiwudb", engine = "relational",
  open = function() return databases.kaiwudb "relational" end,
  url = function(target)
    return target.url .. (target.url:find "?" and "&" or "?") .. "import=always"
  end,
}

describe("MariaDB's column types and kinds of table", function()
  round_trip.describe({ it = it, lazy_setup = lazy_setup }, databases.mysql, extremes "mariadb",
    data.join(migration.TARGETS, { IMPORTED }))
end)
