-- Writes to a time-series table. core/drivers/pq/write_series.c makes the statements.
local core = require "kdts.core"
local data = require "kdts.base.data"
local shape = require "kdts.rules.shape"
local widen = require "kdts.connectors.kaiwudb.widen"

-- The 2^32 ns by which a prepared row may be backdated, and the offset of another node's clock.
local BACKDATED_S = 5

---@param target kdts.KaiwudbTarget
---@param plan kdts.TablePlan
---@param insert string the statement up to and with VALUES
---@param untouched_since? number as in kdts.WriterOptions
---@return kdts.Writer
return function(target, plan, insert, untouched_since)
  local name = target.dialect.table_name(shape.loaded_name(plan))
  local request = {
    insert = insert,
    describe = ("SELECT * FROM %s LIMIT 0"):format(name),
    column = data.pluck(plan.columns, "name"),
    primary_tag = data.pluck(shape.with_roles(plan, "primary_tag"), "name"),
    statement_rows = target.statement_rows,
  }
  local writer, make_room = target:driver_writer(plan, request), widen.as_needed(target, plan)
  local function write(_, batch, first, count)
    make_room(batch, first, count)
    request.may_backdate = core.system.now() - (untouched_since or math.huge) > BACKDATED_S
    return writer:write(batch, first, count)
  end
  return { write = write }
end
