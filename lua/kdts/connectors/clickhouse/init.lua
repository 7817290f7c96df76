-- ClickHouse as a kdts.Source.
local Session = require "kdts.connectors.clickhouse.session"
local base = require "kdts.connectors.source.base"
local catalogue = require "kdts.connectors.clickhouse.catalogue"
local reads = require "kdts.connectors.clickhouse.reads"
local syntax = require "kdts.connectors.clickhouse.syntax"
local table_parts = require "kdts.connectors.sql.table_parts"

---@class kdts.ClickhouseSource: kdts.BaseSource
---@field session kdts.ClickhouseSession
local Source = base.class({ takes = { "structure", "final", "split_by" }, syntax = syntax }, reads)

function Source:list_tables()
  return catalogue.list_tables(self.session)
end

function Source:inspect(names, read_options)
  return table_parts.note_tuning(catalogue.inspect(self.session, names, read_options), read_options,
    "split_by")
end

Source.inspect_views = base.opaque_views

function Source:close()
  self.session.connection:close()
end

local clickhouse = {}

---@param endpoint kdts.Endpoint
---@return kdts.Source
function clickhouse.open(endpoint)
  local session = Session.open(endpoint)
  return setmetatable({ session = session, version = session.version }, Source)
end

return clickhouse
