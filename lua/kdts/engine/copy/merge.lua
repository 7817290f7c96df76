-- Makes a keyed table hold a batch's rows. It looks before it writes and after, so it can be
-- repeated after any crash, and its cost follows the batch and not the table.
local Bisect = require "kdts.engine.copy.bisect"
local Probe = require "kdts.engine.verify.probe"
local data = require "kdts.base.data"
local filters = require "kdts.connectors.sql.filters"
local shape = require "kdts.rules.shape"

local MOST_NAMED = 10

---@alias kdts.Named { count: integer, names: string[] }

---@class kdts.Repair
---@field most { new: integer, updated: integer } rows that the user agreed to; counted down
---@field sets_tags boolean

---@class kdts.Merge
---@field target kdts.SqlTarget
---@field table kdts.TablePlan
---@field probe kdts.Probe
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
---@param repair? kdts.Repair
---@return kdts.Merge
function Merge.new(pipeline, repair)
  local target = pipeline.connections:target()
  return setmetatable({
    target = target,
    table = pipeline.table,
    probe = Probe.new(pipeline),
    writer = Bisect.of(pipeline, { upsert = true }),
    replaces = target.transactional or target:dedup_rule() == "override",
    verifies = pipeline.plan.verify,
    repair = repair,
    counts = { new = 0, updated = 0, unchanged = 0 },
    mismatched = { count = 0, names = {} },
    retagged = { count = 0, names = {} },
  }, Merge)
end

---@param batch kdts.Batch
---@param rows integer[]
---@param states table<integer, kdts.RowState>
---@param on_refusal fun(row: integer, err: kdts.Error)
function Merge:write(batch, rows, states, on_refusal)
  local in_the_way = {}
  for _, row in ipairs(rows) do
    if states[row] == "doubled" or states[row] ~= "new" and not self.replaces then
      in_the_way[#in_the_way + 1] = self.probe:literals(self.probe.key, batch, row)
    end
  end
  self.target:begin()
  self.target:delete(self.table, self.probe.key, in_the_way)
  self.writer:write_rows(batch, rows, on_refusal)
  self.target:commit()
end

---@param batch kdts.Batch
---@param rows integer[]
function Merge:set_tags(batch, rows)
  local series, tags, done = shape.with_roles(self.table, "primary_tag"), self.probe.tags, {}
  for _, row in ipairs(rows) do
    local where = filters.equal(self.target, series, self.probe:literals(series, batch, row))
    if not done[where] then
      done[where] = true
      self.target:execute(("UPDATE %s SET %s WHERE %s"):format(
        self.target.dialect.table_name(self.table.name),
        filters.equal(self.target, tags, self.probe:literals(tags, batch, row), ", "), where))
    end
  end
end

---@param batch kdts.Batch
---@param states table<integer, kdts.RowState> as last seen
function Merge:note_unlike(batch, states)
  local retagged = {}
  for row = 1, #batch do
    local state = states[row]
    local named = state == "retagged" and self.retagged or state ~= "same" and self.mismatched
    retagged[#retagged + 1] = state == "retagged" and row or nil
    if state and named then
      named.count = named.count + 1
      if named.count <= MOST_NAMED then
        local columns = data.join(self.probe.key, state == "retagged" and self.probe.tags or nil)
        named.names[named.count] = self.probe.ours:describe(batch:texts(row), columns)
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
  local states, due, stored, counts = self.probe:states(batch), {}, {}, self.counts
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
  local after = self.verifies and self.probe:states(batch, stored) or nil
  self:note_unlike(batch, data.overlay(states, after))
end

return Merge
