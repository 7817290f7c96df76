-- Reads the target back, and compares it with the digest of the rows that were sent.
local OwnRows = require "kdts.engine.copy.own_rows"
local compare = require "kdts.engine.verify.compare"
local data = require "kdts.base.data"
local digest = require "kdts.engine.copy.digest"
local each_table = require "kdts.engine.copy.each_table"
local errors = require "kdts.base.errors"
local overlap = require "kdts.engine.overlap"
local progress = require "kdts.engine.copy.progress"
local read_back = require "kdts.engine.copy.read_back"
local row_counts = require "kdts.engine.copy.counts"
local shape = require "kdts.rules.shape"
local shared = require "kdts.engine.verify.shared"
local text = require "kdts.base.text"

local verify = {}

---Records the digest of each table that has none under `key` yet.
---@param run kdts.Run
---@param connections kdts.Connections
---@param key string
---@param what { label: string, estimated_rows?: integer, wanted?: fun(t: kdts.TablePlan): boolean }
local function record_digests(run, connections, key, what)
  local numbers = {}
  for number, table_plan in ipairs(run.plan.tables) do
    local wanted = (not what.wanted or what.wanted(table_plan))
      and not OwnRows.serves(run.plan, table_plan)
    numbers[#numbers + 1] = wanted and not run:get(key, number) and number or nil
  end
  each_table(connections, run.plan, {
    label = what.label,
    estimated_rows = what.estimated_rows,
    numbers = numbers,
    work = function(own, number, on_rows)
      return read_back.digest(own:target(), run.plan.tables[number], on_rows)
    end,
    on_result = function(number, found) run:set(key, number, found) end,
  })
end

---Notes what the tables hold before the copy, which verification then leaves out.
---@param run kdts.Run
---@param connections kdts.Connections
function verify.record_baseline(run, connections)
  local function may_hold_rows(table_plan)
    return table_plan.action == "append" or #table_plan.pre_sql + #run.plan.pre_sql > 0
  end
  record_digests(run, connections, "baseline",
    { label = "Reading what the target holds", wanted = may_hold_rows })
end

---@param run kdts.Run
---@param number integer
---@return kdts.Digest of the rows from before the run that should still be there
local function baseline_of(run, number)
  local before = run:get("baseline", number) or digest.EMPTY
  return digest.subtract(before, overlap.replaced(run, number))
end

---@param run kdts.Run
---@param number integer
---@param total kdts.RowCounts
---@return kdts.Digest
local function expected_of(run, number, total)
  return digest.add(row_counts.stored(total), baseline_of(run, number))
end

---A digest says only that a table differs. The verdict stands even if this second look fails.
---@param run kdts.Run
---@param connections kdts.Connections
local function name_differences(run, connections)
  local numbers, scopes = {}, {}
  for number in ipairs(run.plan.tables) do
    local expected = expected_of(run, number, progress.row_counts(run, number))
    local found = run:get("found", number)
    if found and not digest.equal(found, expected) then
      numbers[#numbers + 1] = number
      scopes[number] = { baseline = baseline_of(run, number), shared = run.plan.shared }
    end
  end
  overlap.prepare(run, connections)
  local ok, compared = errors.try(compare.tables, connections, run.plan,
    { numbers = numbers, scopes = scopes })
  if not ok then
    errors.check_interrupt()
    return run:note("The rows that differ could not be named: " .. compared.message)
  end
  for number, comparison in pairs(compared) do
    run:set("compared", number, comparison)
  end
end

---@param run kdts.Run
---@param connections kdts.Connections
---@param expected_rows integer
function verify.read_target(run, connections, expected_rows)
  record_digests(run, connections, "found",
    { label = "Verifying", estimated_rows = expected_rows })
  name_differences(run, connections)
end

---@param result kdts.TableResult
---@param engine kdts.Engine
---@param missing integer
---@return string
local function explain(result, engine, missing)
  if missing > 0 and engine == "timeseries" then
    local lost = math.min(missing, result.written)
    result.written, result.overwritten = result.written - lost, result.overwritten + lost
    return ("%s fewer than were sent: rows with the same time and primary tags overwrite "
      .. "each other")
      :format(text.count(missing, "row"))
  elseif missing ~= 0 then
    local direction = missing > 0 and "fewer" or "more"
    return ("%s %s than were written"):format(text.count(math.abs(missing), "row"), direction)
  end
  return "the right number of rows, but some values differ from those that were written"
end

---Adds the verdict to a table's result, if the table was read back.
---@param run kdts.Run
---@param number integer
---@param total kdts.RowCounts
---@param result kdts.TableResult
function verify.judge(run, number, total, result)
  local found, proof = run:get("found", number), run:get("shard_verdict", number)
  if proof and not run:get("is_last_shard") then
    result.verified = proof.verified
    result.notes =
      data.join(result.notes, proof.note, shape.unverified_notes(run.plan.tables[number]))
  elseif OwnRows.serves(run.plan, run.plan.tables[number]) and run:get("copied") then
    shared.judge_keyed(total, result)
  elseif found then
    local expected = expected_of(run, number, total)
    result.verified = digest.equal(found, expected)
    result.notes = data.join(result.notes, shape.unverified_notes(run.plan.tables[number]))
    local compared = run:get("compared", number)
    local is_settled = result.verified
      or run.plan.shared and compared and shared.judge_keyless(total, compared, result)
    if not is_settled then
      local missing = digest.rows(expected) - digest.rows(found)
      table.insert(result.notes, "the target holds " .. explain(result, run.plan.engine, missing))
      compared = compared or { notes = {} }
      local noted = data.set(result.notes)
      for _, note in ipairs(compared.notes) do
        result.notes[#result.notes + 1] = not noted[note] and note or nil
      end
      result.differences = compared.differences
    end
  end
end

return verify
