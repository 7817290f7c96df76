-- Reads a target table in the form in which its rows were written, so that they hash alike.
local core = require "kdts.core"
local digest = require "kdts.engine.copy.digest"
local shape = require "kdts.rules.shape"

local read_back = {}

local BATCH_ROWS, BATCH_BYTES = 4096, 1 << 20

---@param table_plan kdts.TablePlan
---@return kdts.Converter, kdts.Hasher
local function tools_for(table_plan)
  local converted, hashed = {}, {}
  for slot, column in ipairs(table_plan.columns) do
    -- Rounding here would hide a value that the target changed.
    local rule = setmetatable({ may_round = false }, { __index = column.rule })
    converted[slot] = { slot = slot, rule = rule, epoch_digits = column.epoch_digits }
    hashed[slot] = { slot = slot, opaque = rule.opaque }
  end
  return core.converter(converted), core.hasher(hashed)
end

---Column N is in slot N. Refusals are rows that kdtslua cannot have written.
---@param target kdts.Target
---@param table_plan kdts.TablePlan
---@param visit fun(batch: kdts.Batch, hasher: kdts.Hasher, refusals: kdts.Refusal[])
---@param span? kdts.TimeSpan rows outside it may be left out
function read_back.scan(target, table_plan, visit, span)
  table_plan = shape.verifiable(table_plan)
  local converter, hasher = tools_for(table_plan)
  local batch <close> = core.batch(#table_plan.columns, BATCH_ROWS, BATCH_BYTES)
  local cursor = target:read(table_plan, span)
  while cursor:read(batch) do
    visit(batch, hasher, converter:convert(batch))
  end
end

---@param target kdts.Target
---@param table_plan kdts.TablePlan
---@param on_rows fun(count: integer)
---@return kdts.Digest
function read_back.digest(target, table_plan, on_rows)
  local total = digest.EMPTY
  read_back.scan(target, table_plan, function(batch, hasher, refusals)
    total = digest.add(digest.add(total, hasher:digest(batch)), { #refusals, 0, 0 })
    on_rows(#batch + #refusals)
  end)
  return total
end

return read_back
