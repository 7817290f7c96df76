-- ClickHouse as a kdts.Source.
local Session = require "kdts.sources.clickhouse.session"
local base = require "kdts.sources.base"
local catalogue = require "kdts.sources.clickhouse.catalogue"
local facts = require "kdts.sources.sql.facts"
local reads = require "kdts.sources.clickhouse.reads"
local syntax = require "kdts.sources.clickhouse.syntax"

---@class kdts.ClickhouseSource: kdts.BaseSource
---@field session kdts.ClickhouseSession
local Source = base.class { takes = { "structure", "final", "split_by" }, syntax = syntax }

function Source:list_tables()
  return catalogue.list_tables(self.session)
end

function Source:inspect(names, wishes)
  return facts.note_tuning(catalogue.inspect(self.session, names, wishes), wishes, "split_by")
end

Source.inspect_views = base.opaque_views

function Source:describe(source_table, sql)
  return reads.describe(self.session, source_table, sql)
end

function Source:outputs(query)
  return reads.outputs(self.session, query)
end

function Source:check(selection)
  reads.check(self.session, selection)
end

function Source:chunks(selection, rows)
  return reads.chunks(self.session, selection, rows)
end

function Source:read(selection, chunk)
  return reads.start(self.session, selection, chunk)
end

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
