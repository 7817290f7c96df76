-- Writes the source's rows that a table lacks or has otherwise, and journals what became of them.
local Diff = require "kdts.engine.verify.diff"
local Links = require "kdts.engine.copy.links"
local Merge = require "kdts.engine.copy.merge"
local Pipeline = require "kdts.engine.copy.pipeline"
local core = require "kdts.core"
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local limits = require "kdts.engine.copy.limits"
local rejects = require "kdts.engine.copy.rejects"
local row_counts = require "kdts.engine.copy.counts"
local verdict = require "kdts.engine.verify.verdict"

local rows = {}

local BATCH_ROWS, BATCH_BYTES = 20000, 4 << 20

---What a merge adds to a table's row counts.
---@class kdts.Merged: kdts.TableVerdict
---@field new integer
---@field updated integer
---@field unchanged integer
---@field read integer[] for each selection
---@field settled boolean no row needs to be read again

---@param pipeline kdts.Pipeline
---@param total kdts.RowCounts
---@param piece? kdts.RejectPiece
---@param store fun(batch: kdts.Batch, on_refusal: fun(row: integer, err: kdts.Error))
function rows.load(pipeline, total, piece, store)
  local batch <close> = core.batch(pipeline.table.width, BATCH_ROWS, BATCH_BYTES)
  local cursor = pipeline:open()
  local function add(reject) return piece and piece:add(reject) end
  while cursor:read(batch) do
    pipeline:process(batch, total, add)
    store(batch, function(row, err)
      total.rejected = total.rejected + 1
      pipeline:refused(batch, row, total)
      add(rejects.by_target(pipeline.table, batch, row, err))
    end)
    errors.check_interrupt()
  end
end

---Journals a table as one chunk, so that `status` and `replay` read it as they do a copy. A second
---pass has read the whole table, so only what the first one wrote is carried over.
---@param run kdts.Run
---@param number integer
---@param total kdts.RowCounts
---@param piece kdts.RejectPiece
---@param merged kdts.Merged but for `unchanged`
function rows.record(run, number, total, piece, merged)
  local earlier = run:get("merged", number) or { new = 0, updated = 0 }
  merged.new, merged.updated = merged.new + earlier.new, merged.updated + earlier.updated
  total.written, total.parts, total.done = merged.new + merged.updated, 1, true
  local unchanged =
    total.read + total.added - total.filtered - total.overwritten - total.rejected - total.written
  -- A row that both passes wrote was read twice.
  merged.unchanged, total.read = math.max(unchanged, 0), total.read - math.min(unchanged, 0)
  merged.settled = merged.verified ~= false and total.rejected == 0
  piece:save()
  run:set("chunks", number, { { whole = true } })
  run:set("checkpoint", number, 1, total)
  limits.check(run, number, total, true)
  run:set("merged", number, merged)
end

---@param run kdts.Run
---@param connections kdts.Connections
---@param number integer of a table with a key
---@param selections kdts.Selection[] that share no row
---@param options? kdts.MergeOptions
function rows.merge(run, connections, number, selections, options)
  local table_plan, total, read = run.plan.tables[number], row_counts.new(), {}
  local piece <close> = rejects.piece(run, number, 1, 1)
  local pipeline = Pipeline.new(connections, run.plan, table_plan)
  local merge = Merge.new(pipeline, Links.new(run, pipeline, number, 1), options or {})
  local keys <close> = Diff.new(merge.probe.key)
  local function part(selection)
    return Pipeline.new(connections, run.plan, data.overlay(table_plan, { selection = selection }))
  end
  for index, selection in ipairs(selections) do
    local before = total.read
    rows.load(part(selection), total, piece, function(batch, on_refusal)
      keys:add(merge.probe.ours, batch)
      merge:apply(batch, on_refusal)
    end)
    read[index] = total.read - before
  end
  local refused = merge:finish(function(visit)
    for _, selection in ipairs(selections) do
      rows.load(part(selection), row_counts.new(), nil, visit)
    end
  end)
  for _, reject in ipairs(refused) do piece:add(reject) end
  total.rejected = total.rejected + #refused
  local repeated = keys:ask(1, "repeated").repeated.count
  rows.record(run, number, total, piece,
    data.overlay(merge.counts, verdict.of_merge(merge, repeated), { read = read }))
end

---@param table_plan kdts.TablePlan
---@return boolean whether some columns that are copied as they are tell its rows apart
function rows.has_key(table_plan)
  local key = data.set(table_plan.primary_key)
  for _, column in ipairs(table_plan.columns) do
    key[column.name] = column.target_sql and key[column.name] or nil
  end
  return table_plan.columns[1].role == "time" or table_plan.primary_key ~= nil and not next(key)
end

return rows
