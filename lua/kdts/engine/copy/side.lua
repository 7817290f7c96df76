-- One table on the source or the target, read in the form in which its rows are written, so that
-- both sides hash alike.
local Pipeline = require "kdts.engine.copy.pipeline"
local convert = require "kdts.engine.copy.stages.convert"
local core = require "kdts.core"
local errors = require "kdts.base.errors"
local read_back = require "kdts.engine.copy.read_back"
local row_counts = require "kdts.engine.copy.counts"
local shape = require "kdts.rules.shape"
local text = require "kdts.base.text"

local BATCH_ROWS, BATCH_BYTES = 4096, 1 << 20
local SHOWN_WIDTH = 60

---@alias kdts.Visit fun(batch: kdts.Batch, rejects: kdts.Reject[])

---@alias kdts.Window { column: kdts.ColumnPlan, from?: string, to?: string }

---@class kdts.Side
---@field name "source"|"target"
---@field slots table<kdts.ColumnPlan, integer>
---@field source_key { name: string, slot: integer }[] empty on the target
---@field row_counts kdts.RowCounts of the source's latest scan
---@field scan fun(visit: kdts.Visit) reads the whole table
local Side = {}
Side.__index = Side

---@param connections kdts.Connections
---@param plan kdts.Plan
---@param table_plan kdts.TablePlan
---@param chunks? kdts.Chunk[] to read in place of the whole table
---@return kdts.Side
function Side.source(connections, plan, table_plan, chunks)
  local self = { name = "source", slots = {}, source_key = table_plan.source_key }
  for _, column in ipairs(table_plan.columns) do
    self.slots[column] = column.slot
  end
  function self.scan(visit)
    local pipeline = Pipeline.new(connections, plan, table_plan)
    local batch <close> = core.batch(table_plan.width, BATCH_ROWS, BATCH_BYTES)
    self.row_counts = row_counts.new()
    for index = 1, chunks and #chunks or 1 do
      local cursor = pipeline:open(chunks and chunks[index])
      while cursor:read(batch) do
        local rejects = {}
        pipeline:process(batch, self.row_counts,
          function(reject) rejects[#rejects + 1] = reject end)
        visit(batch, rejects)
      end
    end
  end
  return setmetatable(self, Side)
end

---@param connections kdts.Connections
---@param table_plan kdts.TablePlan
---@param window? kdts.Window
---@return kdts.Side
function Side.target(connections, table_plan, window)
  table_plan = shape.verifiable(table_plan)
  local self = { name = "target", slots = {}, source_key = {} }
  for slot, column in ipairs(table_plan.columns) do
    self.slots[column] = slot
  end
  function self.scan(visit)
    read_back.scan(connections:target(), table_plan, function(batch, _, refusals)
      if window then
        core.keep_between(batch, self.slots[window.column], window.from, window.to)
      end
      visit(batch, convert.rejects_of(table_plan, refusals))
    end)
  end
  return setmetatable(self, Side)
end

---@param columns kdts.ColumnPlan[]
---@return kdts.Hasher
function Side:hasher(columns)
  local hashed = {}
  for index, column in ipairs(columns) do
    hashed[index] = { slot = self.slots[column], opaque = column.rule.opaque }
  end
  return core.hasher(hashed)
end

---Reads the whole table into a tally.
---@param tally kdts.Tally
---@param key kdts.ColumnPlan[]
---@param value? kdts.ColumnPlan[]
---@param on_rows? fun(count: integer)
function Side:tally(tally, key, value, on_rows)
  local key_hasher, value_hasher = self:hasher(key), value and self:hasher(value)
  self.scan(function(batch)
    errors.check(nil, tally:add(self.name, batch, key_hasher, value_hasher))
    if on_rows then on_rows(#batch) end
  end)
end

---@param value string|false
---@return string
function Side.show(value)
  return value and text.shorten(text.clean(value == "" and "''" or value), SHOWN_WIDTH) or "NULL"
end

---@param values kdts.RowTexts by slot
---@param columns kdts.ColumnPlan[]
---@return string such as "ts=2024-01-01 00:00:00, device=7"
function Side:describe(values, columns)
  local parts = {}
  for index, column in ipairs(columns) do
    parts[index] = column.name .. "=" .. Side.show(values[self.slots[column]])
  end
  return table.concat(parts, ", ")
end

---@param values kdts.RowTexts by slot
---@return string? key of the row on the source, if it has one
function Side:describe_source_key(values)
  local parts = {}
  for index, part in ipairs(self.source_key) do
    parts[index] = part.name .. "=" .. Side.show(values[part.slot])
  end
  return parts[1] and table.concat(parts, ", ")
end

return Side
