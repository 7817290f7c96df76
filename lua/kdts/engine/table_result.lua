-- What a run's journal says of one table, whether or not the run has ended.
local account = require "kdts.engine.copy.counts"
local data = require "kdts.base.data"
local lfs = require "lfs"
local progress = require "kdts.engine.copy.progress"
local rejects = require "kdts.engine.copy.rejects"
local shape = require "kdts.rules.shape"
local verify = require "kdts.engine.verify"

---@param run kdts.Run
---@param number integer
---@return kdts.TableResult
return function(run, number)
  local total, reject_file = progress.account(run, number), rejects.path(run, number)
  local result = account.result(total, run.plan.tables[number])
  result.reject_file = lfs.attributes(reject_file) and reject_file or nil
  if run.facts[progress.undone_key(number)] then
    table.insert(result.notes, "left as it was, since it is all_or_nothing and has rejected rows")
  elseif progress.is_cut_short(run, number) then
    table.insert(result.notes, "counted up to the last checkpoint; the target may hold more rows")
  end
  local merged = run.facts[progress.merged_key(number)]
  if merged then
    result.new, result.updated, result.unchanged = merged.new, merged.updated, merged.unchanged
    result.verified = merged.verified
    result.notes = data.join(merged.notes, shape.unverified_notes(run.plan.tables[number]))
  end
  verify.judge(run, number, total, result)
  return result
end
