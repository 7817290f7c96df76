-- Writes batches, and halves a refused range of rows until each bad row stands alone.
local Probe = require "kdts.engine.verify.probe"

-- After so many refusals in a row, trying many rows at once only doubles the statements.
local HOPELESS_STREAK = 4

---Gives the rows of a refused range that the target has all the same.
---@alias kdts.FindStored
---| fun(batch: kdts.Batch, first: integer, count: integer, refusal: kdts.Error): integer[]

---@class kdts.Bisect
---@field writer kdts.Writer
---@field find_stored? kdts.FindStored
---@field streak integer rows refused since the last that was accepted
---@field stored table<integer, true> rows of the batch that a failed statement stored
local Bisect = {}
Bisect.__index = Bisect

---@param writer kdts.Writer
---@param find_stored? kdts.FindStored for a target that does not undo a failed statement
---@return kdts.Bisect
function Bisect.new(writer, find_stored)
  return setmetatable({ writer = writer, find_stored = find_stored, streak = 0 }, Bisect)
end

---@param pipeline kdts.Pipeline
---@param writer kdts.Writer for its table
---@return kdts.Bisect
function Bisect.of(pipeline, writer)
  local target = pipeline.connections:target()
  local find_stored = not target.transactional
    and function(...) return Probe.new(pipeline):stored(...) end
  return Bisect.new(writer, find_stored or nil)
end

---@param first integer
---@param count integer
---@return integer
function Bisect:count_stored(first, count)
  local found = 0
  for row = first, next(self.stored) and first + count - 1 or 0 do
    found = found + (self.stored[row] and 1 or 0)
  end
  return found
end

---@param batch kdts.Batch
---@param first integer
---@param count integer
---@return kdts.Error? refusal
function Bisect:try(batch, first, count)
  local err = self.writer:write(batch, first, count)
  local found = err and self.find_stored and self.find_stored(batch, first, count, err)
  for _, row in ipairs(found or {}) do
    self.stored[row] = true
  end
  return self:count_stored(first, count) < count and err or nil
end

---@param batch kdts.Batch
---@param first integer
---@param count integer
---@param on_refusal fun(row: integer, err: kdts.Error)
function Bisect:write_range(batch, first, count, on_refusal)
  local stored = self:count_stored(first, count)
  if stored == count then
    return
  elseif count == 1 or stored == 0 and self.streak < HOPELESS_STREAK then
    local err = self:try(batch, first, count)
    if not err then
      self.streak = 0
      return
    elseif count == 1 then
      self.streak = self.streak + 1
      return on_refusal(first, err)
    end
  end
  self:write_range(batch, first, count // 2, on_refusal)
  self:write_range(batch, first + count // 2, count - count // 2, on_refusal)
end

---@param batch kdts.Batch
---@param on_refusal fun(row: integer, err: kdts.Error)
function Bisect:write(batch, on_refusal)
  self.stored = {}
  self:write_range(batch, 1, #batch, on_refusal)
end

---@param batch kdts.Batch
---@param rows integer[] ascending
---@param on_refusal fun(row: integer, err: kdts.Error)
function Bisect:write_rows(batch, rows, on_refusal)
  self.stored = {}
  local first = 1
  for index, row in ipairs(rows) do
    if rows[index + 1] ~= row + 1 then
      self:write_range(batch, rows[first], index - first + 1, on_refusal)
      first = index + 1
    end
  end
end

return Bisect
