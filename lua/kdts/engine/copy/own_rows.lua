-- In a table that others write to as well, a job answers only for its own rows. Each batch is
-- looked up by its keys, so the cost follows the job and not the table.
local Merge = require "kdts.engine.copy.merge"
local errors = require "kdts.base.errors"

---@class kdts.OwnRows
---@field merge kdts.Merge
---@field engine kdts.Engine
---@field upserts? boolean
---@field written integer[] rows of the batch that are not checked yet
local OwnRows = {}
OwnRows.__index = OwnRows

local TAKEN = "it has a row with this time and these primary tags"

---@param plan kdts.Plan
---@param table_plan kdts.TablePlan
---@return boolean
function OwnRows.serves(plan, table_plan)
  return plan.shared and (plan.engine == "timeseries" or table_plan.primary_key ~= nil) or false
end

---@param plan kdts.Plan
---@param pipeline kdts.Pipeline
---@return kdts.OwnRows?
function OwnRows.new(plan, pipeline)
  if not OwnRows.serves(plan, pipeline.table) then return nil end
  return setmetatable({
    merge = Merge.new(pipeline, plan), engine = plan.engine, upserts = plan.upsert, written = {},
  }, OwnRows)
end

---A time-series table would let a row overwrite another without a word.
---@param batch kdts.Batch
---@param on_refusal fun(row: integer, err: kdts.Error)
---@return integer[] rows
function OwnRows:writable(batch, on_refusal)
  local all, free = {}, {}
  for row = 1, #batch do all[row] = row end
  if self.upserts or self.engine == "relational" then return all end
  for row, state in ipairs(self.merge:look(batch, all)) do
    if state == "new" then
      free[#free + 1] = row
    else
      on_refusal(row, errors.new { kind = "data", message = TAKEN })
    end
  end
  return free
end

---@param writer kdts.Bisect
---@param batch kdts.Batch
---@param on_refusal fun(row: integer, err: kdts.Error)
function OwnRows:write(writer, batch, on_refusal)
  local rows, refused = self:writable(batch, on_refusal), {}
  writer:write_rows(batch, rows, function(row, err)
    refused[row] = true
    on_refusal(row, err)
  end)
  local place_of = {}
  for _, row in ipairs(rows) do
    if not refused[row] then
      -- Of upserted rows with one key, only the last can be found.
      local key = self.upserts and self.merge:key_of(batch, row) or row
      place_of[key] = place_of[key] or #self.written + 1
      self.written[place_of[key]] = row
    end
  end
end

---After the commit, since reads within it would conflict with the other writers.
---@param batch kdts.Batch as it was written
---@param into kdts.RowCounts
function OwnRows:check(batch, into)
  local rows = self.written
  self.written = {}
  for row, state in pairs(rows[1] and self.merge.verifies and self.merge:look(batch, rows) or {}) do
    if state ~= "same" then
      into.mismatched = (into.mismatched or 0) + 1
      into.first_mismatched = into.first_mismatched
        or self.merge.ours:describe(batch:texts(row), self.merge.key)
    end
  end
end

return OwnRows
