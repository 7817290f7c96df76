-- The diff by scan: the rows of both sides go into one tally, in any order and in bounded memory,
-- which then answers questions about their keys.
local core = require "kdts.core"
local errors = require "kdts.base.errors"

---@class kdts.Diff
---@field private tally kdts.Tally
---@field private key kdts.ColumnPlan[]
---@field private value? kdts.ColumnPlan[]
local Diff = {}
Diff.__index = Diff

---@param key kdts.ColumnPlan[]
---@param value? kdts.ColumnPlan[] for the questions that are about values
---@return kdts.Diff
function Diff.new(key, value)
  return setmetatable({ tally = core.tally(), key = key, value = value }, Diff)
end

---@param side kdts.Side
---@param batch kdts.Batch
function Diff:add(side, batch)
  local value = self.value and side:hasher(self.value)
  errors.check(nil, self.tally:add(side.name, batch, side:hasher(self.key), value))
end

---Adds all the rows of each side, in that order.
---@param sides kdts.Side[]
---@param on_rows? fun(count: integer)
---@return kdts.Diff self
function Diff:scan(sides, on_rows)
  for _, side in ipairs(sides) do
    side.scan(function(batch)
      self:add(side, batch)
      if on_rows then on_rows(#batch) end
    end)
  end
  return self
end

---@param most_keys integer to keep for each answer
---@param ... kdts.Question
---@return table<kdts.Question, kdts.Answer>
function Diff:ask(most_keys, ...)
  return errors.check(nil, self.tally:ask(most_keys, ...))
end

function Diff:close()
  self.tally:close()
end
Diff.__close = Diff.close

return Diff
