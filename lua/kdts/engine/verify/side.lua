-- One table on the source or the target, read in the form in which its rows are written, so that
-- both sides hash alike.
local Pipeline = require "kdts.engine.copy.pipeline"
local convert = require "kdts.engine.copy.stages.convert"
local core = require "kdts.core"
local digest = require "kdts.engine.copy.digest"
local row_counts = require "kdts.engine.copy.counts"
local masking = require "kdts.engine.rejects.masking"
local shape = require "kdts.rules.shape"
local text = require "kdts.base.text"

local BATCH_ROWS, BATCH_BYTES = 4096, 1 << 20
local SHOWN_WIDTH = 60

---@alias kdts.Visit fun(batch: kdts.Batch, rejects: kdts.Reject[])

---@alias kdts.Window { column: kdts.ColumnPlan, from?: string, to?: string }

---@class kdts.Side
---@field name "source"|"target"
---@field columns kdts.ColumnPlan[] those that can be compared
---@field key kdts.ColumnPlan[] those of them that tell rows apart
---@field slots table<kdts.ColumnPlan, integer>
---@field table kdts.TablePlan
---@field source_key { name: string, slot: integer }[] empty on the target
---@field row_counts kdts.RowCounts of the source's latest scan
---@field scan fun(visit: kdts.Visit, span?: kdts.TimeSpan) the target may skip rows outside a span
---@field private hashers table<kdts.ColumnPlan[], kdts.Hasher>
local Side = {}
Side.__index = Side

---@param name "source"|"target"
---@param table_plan kdts.TablePlan
---@return kdts.Side
local function new(name, table_plan)
  local known = shape.verifiable(table_plan)
  return setmetatable({ name = name, columns = known.columns, key = shape.identity(known),
    slots = {}, source_key = name == "source" and table_plan.source_key or {}, hashers = {},
    table = table_plan }, Side)
end

---@param connections kdts.Connections
---@param plan kdts.Plan
---@param table_plan kdts.TablePlan
---@param chunks? kdts.Chunk[] to read in place of the whole table
---@return kdts.Side
function Side.source(connections, plan, table_plan, chunks)
  local self = new("source", table_plan)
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
  return self
end

---Its rejects are rows that kdtslua cannot have written.
---@param connections kdts.Connections
---@param table_plan kdts.TablePlan
---@param window? kdts.Window
---@return kdts.Side
function Side.target(connections, table_plan, window)
  table_plan = shape.verifiable(table_plan)
  local self, converted = new("target", table_plan), {}
  for slot, column in ipairs(table_plan.columns) do
    -- Rounding here would hide a value that the target changed.
    local rule = setmetatable({ may_round = false }, { __index = column.rule })
    converted[slot] = { slot = slot, rule = rule, epoch_digits = column.epoch_digits }
    self.slots[column] = slot
  end
  function self.scan(visit, span)
    local converter = core.converter(converted)
    local batch <close> = core.batch(#converted, BATCH_ROWS, BATCH_BYTES)
    local cursor = connections:target():read(table_plan, span)
    while cursor:read(batch) do
      local refusals = converter:convert(batch)
      if window then
        core.keep_between(batch, self.slots[window.column], window.from, window.to)
      end
      visit(batch, convert.rejects_of(table_plan, refusals))
    end
  end
  return self
end

---@param columns kdts.ColumnPlan[]
---@return kdts.Hasher the same one for the same list
function Side:hasher(columns)
  if not self.hashers[columns] then
    local hashed = {}
    for index, column in ipairs(columns) do
      hashed[index] = { slot = self.slots[column], meaning = column.rule.meaning }
    end
    self.hashers[columns] = core.hasher(hashed)
  end
  return self.hashers[columns]
end

---@param columns kdts.ColumnPlan[]
---@param batch kdts.Batch
---@param row integer
---@return string
function Side:hash(columns, batch, row)
  local sum = self:hasher(columns):digest(batch, row, 1)
  return string.pack("jj", sum[2], sum[3])
end

---Reads the whole table.
---@param on_rows fun(count: integer)
---@param visit? kdts.Visit
---@return kdts.Digest digest whose count includes the rejects
function Side:digest(on_rows, visit)
  local total, hasher = digest.EMPTY, self:hasher(self.columns)
  self.scan(function(batch, rejects)
    total = digest.add(digest.add(total, hasher:digest(batch)), { #rejects, 0, 0 })
    if visit then visit(batch, rejects) end
    on_rows(#batch + #rejects)
  end)
  return total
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
    local is_hidden = masking.hides(self.table, part.slot)
      or masking.hides(self.table, part.slot, values)
    parts[index] = part.name .. "=" .. (is_hidden and "***" or Side.show(values[part.slot]))
  end
  return parts[1] and table.concat(parts, ", ")
end

return Side
