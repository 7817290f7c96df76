-- The verdict on a table that others may have written to during the run.
local digest = require "kdts.engine.copy.digest"
local text = require "kdts.base.text"

local shared = {}

---@param total kdts.RowCounts of a table whose batches were each looked up
---@param result kdts.TableResult
function shared.judge_keyed(total, result)
  result.verified = not total.mismatched
  if total.mismatched then
    table.insert(result.notes, ("%s did not read back as written, such as %s")
      :format(text.count(total.mismatched, "row"), total.first_mismatched))
  end
end

---With no key, a digest that differs may only mean that others added rows, so the job's own are
---looked for by their values.
---@param total kdts.RowCounts
---@param compared kdts.Comparison
---@param result kdts.TableResult
---@return boolean settled false if rows are missing
function shared.judge_keyless(total, compared, result)
  local counts = {}
  for _, each in ipairs(compared.differences) do counts[each.kind] = each.count end
  local same_source = digest.equal(compared.row_counts.sent, total.sent)
  if compared.found < total.written
    or same_source and (counts.missing or 0) > digest.rows(total.refused) then
    return false
  end
  result.verified = same_source and not counts.doubled or nil
  if not result.verified then
    table.insert(result.notes, "not verified: the table has no key, others wrote to it, and "
      .. (same_source and "it holds equal rows" or "the source gave other rows a second time"))
  end
  return true
end

return shared
