-- ClickHouse as a kdts.Source.
local Reader = require "kdts.connectors.sql.reader"
local Session = require "kdts.connectors.clickhouse.session"
local base = require "kdts.connectors.source.base"
local catalogue = require "kdts.connectors.clickhouse.catalogue"
local grants = require "kdts.connectors.clickhouse.grants"
local reads = require "kdts.connectors.clickhouse.reads"
local table_parts = require "kdts.connectors.sql.table_parts"

---@class kdts.ClickhouseSource: kdts.SqlReader
---@field session kdts.ClickhouseSession
local Source = Reader.class({ takes = { "structure", "final", "split_by" } }, reads)
Source.greatest = nil -- the driver has no `query`

function Source:list_tables()
  return catalogue.list_tables(self.session)
end

function Source:inspect(names, read_options)
  local tables = catalogue.inspect(self.session, names, read_options)
  grants.mark_hidden(self.session, tables)
  return table_parts.note_tuning(tables, read_options, "split_by")
end

function Source:hidden_tables()
  return grants.hidden_tables(self.session)
end

function Source:local_zone()
  local zone = self.session:texts({ "timezone()" }, "")[1][1]
  return not (zone:find "UTC$" or zone:find "GMT$") and zone or nil
end

Source.inspect_views = base.opaque_views

local clickhouse = {}

---@param endpoint kdts.Endpoint
---@return kdts.Source
function clickhouse.open(endpoint)
  local session = Session.open(endpoint)
  return setmetatable(
    { session = session, connection = session.connection, version = session.version }, Source)
end

return clickhouse
