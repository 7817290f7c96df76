-- Reads source and target afresh, and names the rows and columns in which they differ. Each side is
-- scanned once, in any order; only a difference takes a second look, to put names to hashes.
local Side = require "kdts.copy.side"
local Unfit = require "kdts.preflight.unfit"
local core = require "kdts.core"
local digest = require "kdts.copy.digest"
local each_table = require "kdts.copy.each_table"
local errors = require "kdts.errors"
local shape = require "kdts.plan.shape"
local text = require "kdts.ui.text"

local compare = {}

local MOST_NAMED = 10
local KINDS = { "missing", "extra", "changed" }
local WORDS =
  { missing = "missing from the target", extra = "only in the target", changed = "changed" }

---@class kdts.Comparison
---@field read integer rows on the source
---@field found integer rows on the target, less its baseline
---@field verified boolean
---@field notes string[]

---@param side kdts.Side
---@param table_plan kdts.TablePlan
---@param tally kdts.Tally
---@param on_rows fun(count: integer)
---@return kdts.Digest digest whose count includes the rows that fit no column
---@return kdts.Unfit
local function scan(side, table_plan, tally, on_rows)
  local key, whole = side:hasher(shape.identity(table_plan)), side:hasher(table_plan.columns)
  local total, unfit = digest.EMPTY, Unfit.new(side, table_plan)
  side.scan(function(batch, rejects)
    errors.check(nil, tally:add(side.name, batch, key, whole))
    total = digest.add(digest.add(total, whole:digest(batch)), { #rejects, 0, 0 })
    unfit:add(rejects)
    on_rows(#batch + #rejects)
  end)
  return total, unfit
end

---@class kdts.SeenRow
---@field name string its key, for people
---@field shown table<kdts.ColumnPlan, string>
---@field hashes table<kdts.ColumnPlan, integer>

---@param side kdts.Side
---@param table_plan kdts.TablePlan
---@param batch kdts.Batch
---@param row integer
---@return kdts.SeenRow
local function see(side, table_plan, batch, row)
  local values = batch:texts(row)
  local seen = { name = side:describe(values, shape.identity(table_plan)), shown = {}, hashes = {} }
  for _, column in ipairs(table_plan.columns) do
    seen.shown[column] = Side.show(values[side.slots[column]])
    seen.hashes[column] = side:hasher({ column }):digest(batch, row, 1)[2]
  end
  return seen
end

---@param side kdts.Side
---@param table_plan kdts.TablePlan
---@param answers table<kdts.Question, { keys: kdts.RowSet }>
---@return table<string, table<integer, kdts.SeenRow>> rows by kind, then by the hash of their key
local function look_up(side, table_plan, answers)
  local key = side:hasher(shape.identity(table_plan))
  local found = { missing = {}, extra = {}, changed = {} }
  side.scan(function(batch)
    for kind, rows in pairs(found) do
      for _, row in ipairs(answers[kind].keys:find(key, batch)) do
        local hash = key:digest(batch, row, 1)[2]
        rows[hash] = rows[hash] or see(side, table_plan, batch, row)
      end
    end
  end)
  return found
end

---@param table_plan kdts.TablePlan
---@param ours kdts.SeenRow
---@param theirs kdts.SeenRow
---@return string
local function describe_change(table_plan, ours, theirs)
  local changes = {}
  for _, column in ipairs(table_plan.columns) do
    if ours.hashes[column] ~= theirs.hashes[column] then
      changes[#changes + 1] = ("%s is %s on the source and %s on the target")
        :format(column.name, ours.shown[column], theirs.shown[column])
    end
  end
  return changes[1] and ours.name .. ": " .. table.concat(changes, "; ") or ours.name
end

---@param source kdts.Side
---@param target kdts.Side
---@param table_plan kdts.TablePlan
---@param tally kdts.Tally
---@param kinds kdts.Question[]
---@return string[] notes
local function name_differences(source, target, table_plan, tally, kinds)
  local answers, notes = errors.check(nil, tally:ask(MOST_NAMED, table.unpack(KINDS))), {}
  local ours, theirs = look_up(source, table_plan, answers), look_up(target, table_plan, answers)
  for _, kind in ipairs(kinds) do
    local lines, count = {}, answers[kind].count
    for hash, row in pairs((kind == "extra" and theirs or ours)[kind]) do
      local other = kind == "changed" and theirs.changed[hash]
      lines[#lines + 1] = other and describe_change(table_plan, row, other) or row.name
    end
    table.sort(lines)
    if count > 0 then
      notes[#notes + 1] = ("%s %s%s:\n%s"):format(text.count(count, "row"), WORDS[kind],
        count > #lines and ", such as" or "", table.concat(lines, "\n"))
    end
  end
  return notes
end

---@param notes string[]
---@param unfit kdts.Unfit
---@param lead string
local function note_unfit(notes, unfit, lead)
  for _, finding in ipairs(unfit:findings(function() return false end)) do
    notes[#notes + 1] = ("%s%s%s:\n%s"):format(lead,
      finding.column and finding.column .. ": " or "",
      finding.message, table.concat(finding.examples, "\n"))
  end
end

---@param own kdts.Connections
---@param plan kdts.Plan
---@param table_plan kdts.TablePlan
---@param baseline kdts.Digest
---@param on_rows fun(count: integer)
---@return kdts.Comparison
local function compare_table(own, plan, table_plan, baseline, on_rows)
  local source, target = Side.source(own, plan, table_plan), Side.target(own, table_plan)
  local unverified = shape.unverified_notes(table_plan)
  table_plan = shape.verifiable(table_plan)
  local tally <close> = core.tally()
  local read, unfit_source = scan(source, table_plan, tally, on_rows)
  local found, unfit_target = scan(target, table_plan, tally, on_rows)
  found = digest.subtract(found, baseline)
  local verified, notes = digest.equal(read, found) and not unfit_source.kinds[1], {}
  if not verified then
    -- The rows of a baseline cannot be told from others that are only in the target.
    local kinds = digest.rows(baseline) > 0 and { "missing", "changed" } or KINDS
    notes = name_differences(source, target, table_plan, tally, kinds)
    note_unfit(notes, unfit_source, "on the source, ")
    note_unfit(notes, unfit_target, "on the target, ")
    notes[1] = notes[1] or "the rows that the target held before have changed"
  end
  table.move(unverified, 1, #unverified, #notes + 1, notes)
  return {
    read = digest.rows(read), found = digest.rows(found), verified = verified, notes = notes,
  }
end

---@param connections kdts.Connections
---@param plan kdts.Plan
---@param options? { numbers?: integer[], baselines?: table<integer, kdts.Digest> }
---@return table<integer, kdts.Comparison> by table number
function compare.tables(connections, plan, options)
  options = options or {}
  return each_table(connections, plan, {
    label = "Comparing",
    numbers = options.numbers,
    work = function(own, number, on_rows)
      local baseline = (options.baselines or {})[number] or digest.EMPTY
      return compare_table(own, plan, plan.tables[number], baseline, on_rows)
    end,
  })
end

return compare
