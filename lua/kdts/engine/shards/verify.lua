-- Verifies one share's rows while other shares write to the same tables. The source's chunks are
-- read again only to learn which keys are the share's; the target's rows with those keys must add
-- up to the digest that was taken as they were written.
local Side = require "kdts.engine.copy.side"
local core = require "kdts.core"
local digest = require "kdts.engine.copy.digest"
local each_table = require "kdts.engine.copy.each_table"
local errors = require "kdts.base.errors"
local progress = require "kdts.engine.copy.progress"
local row_counts = require "kdts.engine.copy.counts"
local shape = require "kdts.rules.shape"
local text = require "kdts.base.text"

---@class kdts.ShardVerdict
---@field verified? boolean nil if only the check of the whole table can tell
---@field note? string

---@class kdts.ShardSighting
---@field sent kdts.Digest of the share's chunks as the source has them now
---@field held { count: integer, sum: integer } the target's rows with their keys
---@field missing integer

local shard_verify = {}

-- A tally keeps 63 bits of each value.
local SUM_BITS = math.maxinteger

---@param connections kdts.Connections
---@param run kdts.Run
---@param number integer
---@param on_rows fun(count: integer)
---@return kdts.ShardSighting
local function look(connections, run, number, on_rows)
  local table_plan, chunks = run.plan.tables[number], run:get("chunks", number)
  local source = Side.source(connections, run.plan, table_plan, chunks)
  local verifiable = shape.verifiable(table_plan)
  local tally <close> = core.tally()
  for _, side in ipairs { source, Side.target(connections, table_plan) } do
    side:tally(tally, shape.identity(verifiable), verifiable.columns, on_rows)
  end
  local answers = errors.check(nil, tally:ask(0, "held", "missing"))
  local held = { count = answers.held.count, sum = answers.held.sum }
  return { sent = source.row_counts.sent, held = held, missing = answers.missing.count }
end

---@param reason string
---@return kdts.ShardVerdict
local function left_open(reason)
  return { note = ("left for the last share to verify, since %s"):format(reason) }
end

---@param run kdts.Run
---@param number integer
---@param seen kdts.ShardSighting
---@return kdts.ShardVerdict
local function judge(run, number, seen)
  local total = progress.row_counts(run, number)
  local stored, refused = row_counts.stored(total), digest.rows(total.refused)
  local has_key = run.plan.engine == "timeseries" or run.plan.tables[number].primary_key
  local had_rows = digest.rows(run:get("baseline", number) or digest.EMPTY) > 0
  local as_many = seen.held.count == digest.rows(stored)
  if as_many and (seen.held.sum - stored[2]) & SUM_BITS == 0 and (has_key or not had_rows) then
    return { verified = true }
  elseif not digest.equal(seen.sent, total.sent) then
    return left_open "the source no longer has these rows as they were read"
  elseif seen.missing > refused then
    return { verified = false, note = ("the target lacks %s that this share wrote")
      :format(text.count(seen.missing - refused, "row")) }
  elseif as_many and has_key and refused == 0 then
    return { verified = false, note = "some rows on the target differ from those this share wrote" }
  end
  return left_open "this share's rows cannot be told from others in the table"
end

---@param run kdts.Run whose rows are all written
---@param connections kdts.Connections
function shard_verify.record(run, connections)
  local numbers = {}
  for number in ipairs(run.plan.tables) do
    if progress.row_counts(run, number).written > 0 then
      numbers[#numbers + 1] = number
    else
      run:set("shard_verdict", number, { verified = true })
    end
  end
  each_table(connections, run.plan, {
    label = "Verifying this share",
    numbers = numbers,
    work = function(own, number, on_rows) return look(own, run, number, on_rows) end,
    on_result = function(number, seen)
      run:set("shard_verdict", number, judge(run, number, seen))
    end,
  })
end

return shard_verify
