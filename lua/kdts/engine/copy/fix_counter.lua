-- Counts a batch's repairs, and takes back those of a row that the target then refuses.
local core = require "kdts.core"
local row_counts = require "kdts.engine.copy.counts"

---@class kdts.RepairCounter
---@field columns kdts.ColumnPlan[]
---@field hasher kdts.Hasher
---@field by_hash table<integer, kdts.Repaired[][]> later stages move rows, so content names them
local Counter = {}
Counter.__index = Counter

---@param columns kdts.ColumnPlan[]
---@return kdts.RepairCounter
function Counter.new(columns)
  return setmetatable({ columns = columns, hasher = core.hasher(columns), by_hash = {} }, Counter)
end

---@param batch kdts.Batch
---@param row integer
---@return integer
function Counter:hash(batch, row)
  return self.hasher:digest(batch, row, 1)[2]
end

---@param batch kdts.Batch just converted
---@param repaired kdts.Repaired[] in the order of the rows
---@param into kdts.RowCounts
function Counter:count(batch, repaired, into)
  local row, of_row = 0, {}
  self.by_hash = {}
  for _, each in ipairs(repaired) do
    if each.row ~= row then
      local hash = self:hash(batch, each.row)
      row, of_row = each.row, {}
      self.by_hash[hash] = self.by_hash[hash] or {}
      table.insert(self.by_hash[hash], of_row)
    end
    table.insert(of_row, each)
    row_counts.change(into, self.columns[each.column].name, each.how, 1)
  end
end

---@param batch kdts.Batch the one last counted
---@param row integer
---@param into kdts.RowCounts
function Counter:take_back(batch, row, into)
  for _, each in ipairs(table.remove(self.by_hash[self:hash(batch, row)] or {}) or {}) do
    row_counts.change(into, self.columns[each.column].name, each.how, -1)
  end
end

return Counter
