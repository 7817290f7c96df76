-- What no merge can fix: rows that only the target has, and missing rows that have no key. Each
-- round compares both sides, and fixes as many as fit in memory.
local Bisect = require "kdts.engine.copy.bisect"
local Diff = require "kdts.engine.verify.diff"
local Pipeline = require "kdts.engine.copy.pipeline"
local Side = require "kdts.engine.verify.side"
local cascades = require "kdts.connectors.sql.cascades"
local core = require "kdts.core"
local data = require "kdts.base.data"
local filters = require "kdts.connectors.sql.filters"
local rejects = require "kdts.engine.copy.rejects"
local row_counts = require "kdts.engine.copy.counts"
local rows = require "kdts.engine.sync.rows"
local shape = require "kdts.rules.shape"

local extra_rows = {}

local KEYS_PER_ROUND = 250000

---@class kdts.SyncWork
---@field run kdts.Run
---@field connections kdts.Connections
---@field number integer
---@field scope kdts.CompareScope
---@field holders? string[] the tables whose foreign keys would have cascaded

---The target is read first, so that a row which reaches both meanwhile is never taken for extra.
---@param work kdts.SyncWork
---@param table_plan kdts.TablePlan
---@param question "extra"|"missing"
---@return kdts.Answer
local function ask(work, table_plan, question)
  local target = Side.target(work.connections, table_plan, work.scope.window)
  local diff <close> = Diff.new(target.key)
  diff:scan { target, Side.source(work.connections, work.run.plan, table_plan) }
  return diff:ask(KEYS_PER_ROUND, question)[question]
end

---No foreign key may cascade, since the rows that it would change were not shown. So a row that
---one refers to stays, and is tried again as long as others go, which may be those that held it.
---@param work kdts.SyncWork
---@param address kdts.ColumnPlan[]
---@param keys string[][]
---@return integer deleted
local function delete_unreferenced(work, address, keys)
  local table_plan, target = work.run.plan.tables[work.number], work.connections:target()
  ---@cast target kdts.SqlTarget
  local cascading, deleted = {}, 0
  for _, reference in ipairs(cascades(target, table_plan.name)) do
    cascading[#cascading + 1] = reference.deletes and reference or nil
  end
  if not cascading[1] then
    target:delete(table_plan, address, keys)
    return #keys
  end
  work.holders = data.pluck(cascading, "child")
  repeat
    local count = target:delete_unreferenced(table_plan, address, keys, cascading)
    deleted = deleted + count
  until count == 0 or deleted == #keys
  return deleted
end

---@param work kdts.SyncWork
---@param most integer
---@return integer deleted, integer found
local function delete_round(work, most)
  local whole, target = work.run.plan.tables[work.number], work.connections:target()
  ---@cast target kdts.SqlTarget
  local is_keyed, compared, address = rows.has_key(whole), whole, shape.identity(whole)
  local window, read = work.scope.window, whole
  if is_keyed then
    -- By key alone, so that a row is not deleted because its new values were rejected.
    local columns = data.join(address)
    columns[#columns + 1] = window and not data.set(address)[window.column] and window.column or nil
    compared = shape.narrowed(shape.keeping(whole, nil), columns)
    for index, column in ipairs(window and columns or {}) do
      if window and column == window.column then
        local narrow = data.overlay(window, { column = compared.columns[index] })
        work = data.overlay(work, { scope = { window = narrow } })
      end
    end
  else
    address = { target:row_address(whole) }
    read = data.overlay(whole, { columns = data.join(whole.columns, address) })
  end
  local extra, doomed = ask(work, compared, "extra"), {}
  local keys <close> = extra.keys
  local side = Side.target(work.connections, read, window)
  local key = side:hasher(shape.identity(shape.verifiable(whole)))
  side.scan(function(batch)
    keys:take(key, batch)
    for _, row in ipairs(keys:find(key, batch)) do
      if #doomed < math.min(most, KEYS_PER_ROUND) then
        doomed[#doomed + 1] = filters.values(target, address, side.slots, batch, row)
      end
    end
  end)
  return delete_unreferenced(work, address, doomed), extra.count
end

---@param work kdts.SyncWork
---@param most integer that the user agreed to
---@return integer deleted
function extra_rows.delete(work, most)
  local total = 0
  while total < most do
    local deleted, found = delete_round(work, most - total)
    total = total + deleted
    if deleted == 0 or deleted >= found then break end
  end
  return total
end

---@param work kdts.SyncWork
---@param total kdts.RowCounts
---@param piece kdts.RejectPiece
---@param most integer
---@return integer written, integer missing
local function insert_round(work, total, piece, most)
  local table_plan, connections = work.run.plan.tables[work.number], work.connections
  local missing, written = ask(work, table_plan, "missing"), 0
  local held <close> = core.row_set(missing.keys:dump())
  local side = Side.target(connections, table_plan, work.scope.window)
  side.scan(function(batch) held:count(side:hasher(side.columns), batch) end)
  local pipeline = Pipeline.new(connections, work.run.plan, table_plan)
  local target, writer = connections:target(), Bisect.of(pipeline)
  rows.load(pipeline, total, piece, function(batch, on_refusal)
    held:take(pipeline.hasher, batch)
    local due = held:find(pipeline.hasher, batch)
    due = table.move(due, 1, math.min(#due, most - written), 1, {})
    written = written + #due
    target:begin()
    writer:write_rows(batch, due, function(row, err)
      written = written - 1
      on_refusal(row, err)
    end)
    target:commit()
  end)
  return written, missing.count
end

---@param work kdts.SyncWork of a table with no key
function extra_rows.insert(work)
  local new, most = 0, work.run.plan.tables[work.number].changes.missing
  while true do
    local piece <close> = rejects.piece(work.run, work.number, 1, 1)
    local total = row_counts.new()
    local written, missing = insert_round(work, total, piece, most - new)
    new = new + written
    if written == 0 or written >= missing or missing <= KEYS_PER_ROUND then
      local unchanged = total.read + total.added - total.filtered - total.rejected - new
      return rows.record(work.run, work.number, total, piece,
        { new = new, updated = 0, unchanged = unchanged, settled = true, read = {}, notes = {} })
    end
  end
end

return extra_rows
