-- The keys that both the source and the target hold before an append. They are noted before the
-- first write, since afterwards the run's own rows would pass for the target's.
local Side = require "kdts.engine.copy.side"
local core = require "kdts.core"
local digest = require "kdts.engine.copy.digest"
local each_table = require "kdts.engine.copy.each_table"
local errors = require "kdts.base.errors"
local files = require "kdts.base.files"
local shape = require "kdts.rules.shape"

local overlap = {}

local function path_of(run, number)
  return ("%s/overlap-%d"):format(run.folder, number)
end

---@param run kdts.Run
---@param own kdts.Connections
---@param number integer
---@return kdts.Digest replaced the target's rows that the copy writes over
local function survey(run, own, number)
  local table_plan = shape.keeping(run.plan.tables[number], nil)
  local identity, target = shape.identity(table_plan), Side.target(own, table_plan)
  local tally <close> = core.tally()
  Side.source(own, run.plan, table_plan):tally(tally, identity)
  target:tally(tally, identity)
  local taken <close> = errors.check(nil, tally:ask(math.maxinteger, "taken")).taken.keys
  local replaced = digest.EMPTY
  if table_plan.overlap == "keep" then
    files.replace(path_of(run, number), function(write) write(taken:dump()) end)
    return replaced
  end
  local key, whole = target:hasher(identity), target:hasher(table_plan.columns)
  target.scan(function(batch)
    replaced = digest.add(replaced, whole:digest(batch))
    taken:keep(key, batch, "none")
    replaced = digest.subtract(replaced, whole:digest(batch))
  end)
  return replaced
end

---Notes the keys, unless the run has them, and tells the tables' pipelines where they are.
---@param run kdts.Run
---@param connections kdts.Connections
function overlap.prepare(run, connections)
  local numbers = {}
  for number, table_plan in ipairs(run.plan.tables) do
    numbers[#numbers + 1] = table_plan.overlap and not run:get("overlap", number) and number or nil
  end
  each_table(connections, run.plan, {
    label = "Finding the rows that the target has already",
    numbers = numbers,
    work = function(own, number) return survey(run, own, number) end,
    on_result = function(number, replaced) run:set("overlap", number, replaced) end,
  })
  for number, table_plan in ipairs(run.plan.tables) do
    table_plan.overlap_file = table_plan.overlap == "keep" and path_of(run, number) or nil
  end
end

---@param run kdts.Run
---@param number integer
---@return kdts.Digest
function overlap.replaced(run, number)
  return run:get("overlap", number) or digest.EMPTY
end

return overlap
