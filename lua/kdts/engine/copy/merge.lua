-- Makes a keyed table hold a batch's rows. It looks before it writes and after, so it can be
-- repeated after any crash, and its cost follows the batch and not the table.
local Bisect = require "kdts.engine.copy.bisect"
local Side = require "kdts.engine.copy.side"
local core = require "kdts.core"
local data = require "kdts.base.data"
local filters = require "kdts.connectors.sql.filters"
local read_back = require "kdts.engine.copy.read_back"
local shape = require "kdts.rules.shape"

local MOST_NAMED = 10

---@alias kdts.Named { count: integer, names: string[] }

---@class kdts.Repair
---@field most { new: integer, updated: integer } rows that the user agreed to; counted down
---@field sets_tags boolean

---@class kdts.Merge
---@field target kdts.SqlTarget
---@field table kdts.TablePlan
---@field ours kdts.Side
---@field key kdts.ColumnPlan[]
---@field tags kdts.ColumnPlan[] those that the target holds once for a series
---@field hashers table<"source"|"target", table<"key"|"value"|"tags", kdts.Hasher>>
---@field writer kdts.Bisect
---@field replaces boolean whether a write is known to replace the row with its key
---@field verifies boolean
---@field repair? kdts.Repair
---@field counts { new: integer, updated: integer, unchanged: integer }
---@field mismatched kdts.Named rows that did not read back as they were written
---@field retagged kdts.Named rows whose tags are not their series'
local Merge = {}
Merge.__index = Merge

---@param pipeline kdts.Pipeline
---@param plan kdts.Plan
---@return kdts.Merge
function Merge.new(pipeline, plan)
  local connections, table_plan = pipeline.connections, pipeline.table
  local target, known = connections:target(), shape.verifiable(table_plan)
  local self = {
    target = target,
    table = table_plan,
    ours = Side.source(connections, plan, table_plan),
    key = shape.identity(table_plan),
    tags = target.transactional and {} or shape.with_roles(known, "tag"),
    hashers = {},
    writer = Bisect.of(target, pipeline, { upsert = true }),
    replaces = target.transactional or target:dedup_rule() == "override",
    verifies = plan.verify,
    counts = { new = 0, updated = 0, unchanged = 0 },
    mismatched = { count = 0, names = {} },
    retagged = { count = 0, names = {} },
  }
  local values = self.tags[1] and shape.with_roles(known, "time", "value") or known.columns
  for _, side in ipairs { self.ours, Side.target(connections, table_plan) } do
    self.hashers[side.name] = {
      key = side:hasher(self.key),
      value = side:hasher(data.join(self.key, values)),
      tags = side:hasher(data.join(self.key, self.tags)),
    }
  end
  return setmetatable(self, Merge)
end

---@param hasher kdts.Hasher
---@param batch kdts.Batch
---@param row integer
---@return string
local function hash(hasher, batch, row)
  local sum = hasher:digest(batch, row, 1)
  return string.pack("jj", sum[2], sum[3])
end

---@param batch kdts.Batch
---@param row integer
---@return string
function Merge:key_of(batch, row)
  return hash(self.hashers.source.key, batch, row)
end

---@alias kdts.RowState "new"|"same"|"changed"|"doubled"|"retagged"

---@param batch kdts.Batch
---@param rows integer[]
---@return table<integer, kdts.RowState> by row
function Merge:look(batch, rows)
  local ours, theirs, keys, held = self.hashers.source, self.hashers.target, {}, {}
  local wanted <close> = core.row_set()
  wanted:watch(ours.key, batch)
  for _, row in ipairs(rows) do
    local key = hash(ours.key, batch, row)
    keys[#keys + 1] = not held[key] and self:values(self.key, batch, row) or nil
    held[key] = { copies = 0 }
  end
  for _, where in ipairs(filters.covering(self.target, self.key, keys)) do
    read_back.scan(self.target, self.table, function(found)
      for _, row in ipairs(wanted:find(theirs.key, found)) do
        local entry = held[hash(theirs.key, found, row)] or { copies = 0 }
        entry.copies, entry.value = entry.copies + 1, hash(theirs.value, found, row)
        entry.tags = self.tags[1] and hash(theirs.tags, found, row)
      end
    end, { where = where })
  end
  local states = {}
  for _, row in ipairs(rows) do
    local entry = held[hash(ours.key, batch, row)]
    states[row] = entry.copies == 0 and "new" or entry.copies > 1 and "doubled"
      or entry.value ~= hash(ours.value, batch, row) and "changed"
      or entry.tags and entry.tags ~= hash(ours.tags, batch, row) and "retagged" or "same"
  end
  return states
end

---@param columns kdts.ColumnPlan[]
---@param batch kdts.Batch
---@param row integer
---@return string[] literals
function Merge:values(columns, batch, row)
  return filters.values(self.target, columns, self.ours.slots, batch, row)
end

---@param batch kdts.Batch
---@param rows integer[]
---@param states table<integer, kdts.RowState>
---@param on_refusal fun(row: integer, err: kdts.Error)
function Merge:write(batch, rows, states, on_refusal)
  local in_the_way = {}
  for _, row in ipairs(rows) do
    if states[row] == "doubled" or states[row] ~= "new" and not self.replaces then
      in_the_way[#in_the_way + 1] = self:values(self.key, batch, row)
    end
  end
  self.target:begin()
  self.target:delete(self.table, self.key, in_the_way)
  self.writer:write_rows(batch, rows, on_refusal)
  self.target:commit()
end

---@param batch kdts.Batch
---@param rows integer[]
function Merge:set_tags(batch, rows)
  local series, done = shape.with_roles(self.table, "primary_tag"), {}
  for _, row in ipairs(rows) do
    local where = filters.equal(self.target, series, self:values(series, batch, row))
    if not done[where] then
      done[where] = true
      self.target:execute(("UPDATE %s SET %s WHERE %s"):format(
        self.target.dialect.table_name(self.table.name),
        filters.equal(self.target, self.tags, self:values(self.tags, batch, row), ", "), where))
    end
  end
end

---@param batch kdts.Batch
---@param rows integer[]
---@param states table<integer, kdts.RowState> as last seen
function Merge:judge(batch, rows, states)
  local retagged = {}
  for _, row in ipairs(rows) do
    local state = states[row]
    local named = state == "retagged" and self.retagged or state ~= "same" and self.mismatched
    retagged[#retagged + 1] = state == "retagged" and row or nil
    if state and named then
      named.count = named.count + 1
      if named.count <= MOST_NAMED then
        local columns = data.join(self.key, state == "retagged" and self.tags or nil)
        named.names[named.count] = self.ours:describe(batch:texts(row), columns)
      end
    end
  end
  if self.repair and self.repair.sets_tags then self:set_tags(batch, retagged) end
end

---The source may have changed since a repair was shown. What is past its counts stays as it is.
---@param state kdts.RowState
---@return boolean
function Merge:may_write(state)
  if not self.repair then return true end
  local most, kind = self.repair.most, state == "new" and "new" or "updated"
  most[kind] = most[kind] - 1
  return most[kind] >= 0
end

---@param batch kdts.Batch converted
---@param on_refusal fun(row: integer, err: kdts.Error)
function Merge:apply(batch, on_refusal)
  local all, due, stored, counts = {}, {}, {}, self.counts
  for row = 1, #batch do all[row] = row end
  local states = self:look(batch, all)
  -- What target SQL makes cannot be compared, so it may always have changed.
  local is_opaque = not self.repair and shape.verifiable(self.table) ~= self.table
  for row = 1, #batch do
    local is_held = states[row] == "same" or states[row] == "retagged"
    if (is_opaque or not is_held) and self:may_write(states[row]) then
      due[#due + 1] = row
    elseif not is_held then
      states[row] = nil
    end
  end
  counts.unchanged = counts.unchanged + #batch - #due
  if due[1] then
    self:write(batch, due, states, function(row, err)
      states[row] = nil
      on_refusal(row, err)
    end)
  end
  for _, row in ipairs(due) do
    local count = states[row] and (states[row] == "new" and "new" or "updated")
    if count then
      counts[count], stored[#stored + 1], states[row] = counts[count] + 1, row, nil
    end
  end
  self:judge(batch, all, data.overlay(states, self.verifies and self:look(batch, stored) or nil))
end

return Merge
