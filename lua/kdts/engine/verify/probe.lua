-- The probe by key: which of some rows does the target have, and are they alike? It reads only
-- where they would be, so its cost follows the rows and not the table.
local Side = require "kdts.engine.verify.side"
local core = require "kdts.core"
local filters = require "kdts.connectors.sql.filters"
local shape = require "kdts.rules.shape"

---@alias kdts.RowState "new"|"same"|"changed"|"doubled"|"retagged"

---Its batches are converted ones.
---@class kdts.Probe
---@field target kdts.SqlTarget
---@field ours kdts.Side
---@field theirs kdts.Side
---@field key kdts.ColumnPlan[]
---@field tags kdts.ColumnPlan[] those that the target holds once for a series
---@field values kdts.ColumnPlan[] the other columns
---@field time_slot? integer
local Probe = {}
Probe.__index = Probe

---@param pipeline kdts.Pipeline
---@return kdts.Probe
function Probe.new(pipeline)
  local connections, table_plan = pipeline.connections, pipeline.table
  local target, known = connections:target(), shape.verifiable(table_plan)
  local tags = shape.with_roles(known, "tag")
  return setmetatable({
    target = target,
    ours = Side.source(connections, pipeline.plan, table_plan),
    theirs = Side.target(connections, table_plan),
    key = shape.identity(table_plan),
    tags = tags,
    values = tags[1] and shape.with_roles(known, "time", "value") or known.columns,
    time_slot = table_plan.columns[1].role == "time" and table_plan.columns[1].slot or nil,
  }, Probe)
end

---@param columns kdts.ColumnPlan[]
---@param batch kdts.Batch
---@param row integer
---@return string[]
function Probe:literals(columns, batch, row)
  return filters.values(self.target, columns, self.ours.slots, batch, row)
end

---Visits the target's rows that equal one of the batch's in some columns.
---@param columns kdts.ColumnPlan[]
---@param batch kdts.Batch
---@param spans kdts.TimeSpan[] to look in
---@param visit fun(hash: string, found: kdts.Batch, row: integer)
function Probe:each_match(columns, batch, spans, visit)
  local wanted <close> = core.row_set()
  wanted:watch(self.ours:hasher(columns), batch)
  for _, span in ipairs(spans) do
    self.theirs.scan(function(found)
      for _, row in ipairs(wanted:find(self.theirs:hasher(columns), found)) do
        visit(self.theirs:hash(columns, found, row), found, row)
      end
    end, span)
  end
end

---@param batch kdts.Batch of a table with a key
---@param rows? integer[] default: all
---@return table<integer, kdts.RowState> by row
function Probe:states(batch, rows)
  local ours, theirs, keys, held, entries, spans = self.ours, self.theirs, {}, {}, {}, {}
  for index = 1, #(rows or batch) do
    local row = rows and rows[index] or index
    local key = ours:hash(self.key, batch, row)
    keys[#keys + 1] = not held[key] and self:literals(self.key, batch, row) or nil
    held[key] = held[key] or { copies = 0 }
    entries[row] = held[key]
  end
  for index, where in ipairs(filters.covering(self.target, self.key, keys)) do
    spans[index] = { where = where }
  end
  self:each_match(self.key, batch, spans, function(key, found, row)
    local entry = held[key] or { copies = 0 }
    entry.copies, entry.value = entry.copies + 1, theirs:hash(self.values, found, row)
    entry.tags = self.tags[1] and theirs:hash(self.tags, found, row)
  end)
  local states = {}
  for row, entry in pairs(entries) do
    states[row] = entry.copies == 0 and "new" or entry.copies > 1 and "doubled"
      or entry.value ~= ours:hash(self.values, batch, row) and "changed"
      or entry.tags and entry.tags ~= ours:hash(self.tags, batch, row) and "retagged" or "same"
  end
  return states
end

---Where rows lie in time, to the second and in UTC. Unlike a key, that is safe to look up even for
---a row that the target refuses.
---@alias kdts.RowTimes { earliest?: string, latest?: string, is_unknown?: boolean }

---@param period kdts.RowTimes is widened to hold the rows
---@param batch kdts.Batch
---@param first integer
---@param last integer
---@return kdts.RowTimes period
function Probe:widen(period, batch, first, last)
  period.is_unknown = period.is_unknown or not self.time_slot
  for row = first, period.is_unknown and 0 or last do
    local time = batch:text(row, self.time_slot) or ""
    -- Only four-digit years of our era sort as text.
    local second = not time:find("BC$") and time:match("^%d%d%d%d%-%d%d%-%d%d %d%d:%d%d:%d%d")
    if not second then
      period.is_unknown = true
      break
    end
    period.earliest = period.earliest and period.earliest < second and period.earliest or second
    period.latest = period.latest and period.latest > second and period.latest or second
  end
  return period
end

---@param period kdts.RowTimes
---@return kdts.TimeSpan[]
local function spans_of(period)
  if period.is_unknown or not period.latest then return { period.is_unknown and {} or nil } end
  local after = os.date("!%Y-%m-%d %H:%M:%S", assert(core.parse_time(period.latest)).seconds + 1)
  return { { from = period.earliest .. "+00:00", to = after .. "+00:00" } }
end

---@param batch kdts.Batch
---@param first integer
---@param count integer
---@return integer[] rows of that range that the target has, equal ones as often as it has them
function Probe:stored(batch, first, count)
  local columns, last, held, stored = self.ours.columns, first + count - 1, {}, {}
  self:each_match(columns, batch, spans_of(self:widen({}, batch, first, last)),
    function(hash) held[hash] = (held[hash] or 0) + 1 end)
  for row = first, last do
    local hash = self.ours:hash(columns, batch, row)
    if (held[hash] or 0) > 0 then
      stored[#stored + 1], held[hash] = row, held[hash] - 1
    end
  end
  return stored
end

---Likewise for the rows of many batches.
---@param batches fun(): kdts.Batch? an iterator
---@return kdts.RowSet present those rows, each counted as often as the target has it
function Probe:present(batches)
  local columns, rows, period = self.ours.columns, core.row_set(), {}
  for batch in batches do
    rows:watch(self.ours:hasher(columns), batch)
    self:widen(period, batch, 1, #batch)
  end
  for _, span in ipairs(spans_of(period)) do
    self.theirs.scan(function(found) rows:count(self.theirs:hasher(columns), found) end, span)
  end
  return rows
end

return Probe
