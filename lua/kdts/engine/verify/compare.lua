-- Reads source and target afresh, and names the rows and columns in which they differ. Each side is
-- scanned once, in any order; only a difference takes a second look, to put names to hashes.
local Side = require "kdts.engine.copy.side"
local Unfit = require "kdts.engine.preflight.unfit"
local core = require "kdts.core"
local data = require "kdts.base.data"
local digest = require "kdts.engine.copy.digest"
local each_table = require "kdts.engine.copy.each_table"
local errors = require "kdts.base.errors"
local shape = require "kdts.rules.shape"
local text = require "kdts.base.text"

local compare = {}

local MOST_NAMED = 10
local KINDS = { "missing", "extra", "changed" }
-- For a target that may rightly hold other rows as well.
local SHARED_KINDS = { "missing", "doubled", "changed" }
local WORDS = {
  missing = "missing from the target",
  extra = "only in the target",
  doubled = "doubled in the target",
  changed = "changed",
}

---A value is text, or false for NULL.
---@class kdts.DifferingRow
---@field key table<string, string|false> by column
---@field columns? { name: string, source: string|false, target: string|false }[] those changed

---@class kdts.Difference
---@field kind "missing"|"extra"|"doubled"|"changed"|"unfit"|"table"
---@field count integer
---@field examples kdts.DifferingRow[]

---@class kdts.CompareScope
---@field baseline? kdts.Digest of rows that the target held before
---@field shared? boolean the target may hold other rows too, and which is not known
---@field window? kdts.Window the part of the target to look at

---@class kdts.Comparison
---@field read integer rows on the source
---@field found integer rows on the target, less its baseline
---@field verified boolean
---@field notes string[]
---@field differences kdts.Difference[]
---@field row_counts kdts.RowCounts of the source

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
---@field values table<kdts.ColumnPlan, string|false>
---@field hashes table<kdts.ColumnPlan, integer>

---@param side kdts.Side
---@param table_plan kdts.TablePlan
---@param batch kdts.Batch
---@param row integer
---@return kdts.SeenRow
local function see(side, table_plan, batch, row)
  local values = batch:texts(row)
  local seen = { values = {}, hashes = {} }
  seen.name = side:describe(values, shape.identity(table_plan))
  for _, column in ipairs(table_plan.columns) do
    seen.values[column] = values[side.slots[column]]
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
  local found = {}
  for kind in pairs(answers) do
    found[kind] = {}
  end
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
---@param row kdts.SeenRow
---@param theirs? kdts.SeenRow the target's, if the row has changed
---@return { line: string, data: kdts.DifferingRow }
local function describe_row(table_plan, row, theirs)
  local described, changes = { key = {}, columns = theirs and {} }, {}
  for _, column in ipairs(shape.identity(table_plan)) do
    described.key[column.name] = row.values[column]
  end
  for _, column in ipairs(table_plan.columns) do
    if theirs and row.hashes[column] ~= theirs.hashes[column] then
      local ours, other = row.values[column], theirs.values[column]
      table.insert(described.columns, { name = column.name, source = ours, target = other })
      changes[#changes + 1] = ("%s is %s on the source and %s on the target")
        :format(column.name, Side.show(ours), Side.show(other))
    end
  end
  local line = changes[1] and row.name .. ": " .. table.concat(changes, "; ") or row.name
  return { line = line, data = described }
end

---@param comparison kdts.Comparison
---@param kind kdts.Question
---@param count integer
---@param rows { line: string, data: kdts.DifferingRow }[]
local function add_difference(comparison, kind, count, rows)
  table.sort(rows, function(a, b) return a.line < b.line end)
  local lines, examples = {}, {}
  for index, row in ipairs(rows) do
    lines[index], examples[index] = row.line, row.data
  end
  table.insert(comparison.differences, { kind = kind, count = count, examples = examples })
  table.insert(comparison.notes, ("%s %s%s:\n%s"):format(text.count(count, "row"), WORDS[kind],
    count > #lines and ", such as" or "", table.concat(lines, "\n")))
end

---@param comparison kdts.Comparison
---@param sides { source: kdts.Side, target: kdts.Side }
---@param table_plan kdts.TablePlan
---@param tally kdts.Tally
---@param kinds kdts.Question[]
local function name_differences(comparison, sides, table_plan, tally, kinds)
  local answers = errors.check(nil, tally:ask(MOST_NAMED, table.unpack(kinds)))
  local ours, theirs
  for _, kind in ipairs(kinds) do
    if answers[kind].count > 0 then
      ours = ours or look_up(sides.source, table_plan, answers)
      theirs = theirs or look_up(sides.target, table_plan, answers)
      local rows = {}
      for hash, row in pairs((kind == "extra" and theirs or ours)[kind]) do
        local other = kind == "changed" and theirs.changed[hash] or nil
        rows[#rows + 1] = describe_row(table_plan, row, other)
      end
      add_difference(comparison, kind, answers[kind].count, rows)
    end
  end
end

---@param comparison kdts.Comparison
---@param unfit kdts.Unfit
---@param lead string
local function note_unfit(comparison, unfit, lead)
  for _, finding in ipairs(unfit:findings(function() return false end)) do
    table.insert(comparison.differences, { kind = "unfit", count = finding.count, examples = {} })
    table.insert(comparison.notes, ("%s%s%s:\n%s"):format(lead,
      finding.column and finding.column .. ": " or "",
      finding.message, table.concat(finding.examples, "\n")))
  end
end

---@param own kdts.Connections
---@param plan kdts.Plan
---@param table_plan kdts.TablePlan
---@param scope kdts.CompareScope
---@param on_rows fun(count: integer)
---@return kdts.Comparison
local function compare_table(own, plan, table_plan, scope, on_rows)
  local sides = {
    source = Side.source(own, plan, table_plan),
    target = Side.target(own, table_plan, scope.window),
  }
  table_plan = shape.verifiable(table_plan)
  local tally <close> = core.tally()
  local read, unfit_source = scan(sides.source, table_plan, tally, on_rows)
  local found, unfit_target = scan(sides.target, table_plan, tally, on_rows)
  local baseline = scope.baseline or digest.EMPTY
  found = digest.subtract(found, baseline)
  local comparison = {
    read = digest.rows(read),
    found = digest.rows(found),
    row_counts = sides.source.row_counts,
    verified = digest.equal(read, found) and not unfit_source.kinds[1],
    notes = {},
    differences = {},
  }
  if not comparison.verified then
    local has_others = scope.shared or digest.rows(baseline) > 0
    name_differences(comparison, sides, table_plan, tally, has_others and SHARED_KINDS or KINDS)
    note_unfit(comparison, unfit_source, "on the source, ")
    if scope.shared then
      comparison.verified = not comparison.differences[1]
      table.insert(comparison.notes, "rows whose keys only the target has were not looked at")
    else
      note_unfit(comparison, unfit_target, "on the target, ")
    end
    comparison.notes[1] = comparison.notes[1] or "the rows that the target held before have changed"
  end
  return comparison
end

---@class kdts.CompareOptions
---@field numbers? integer[] default: every table
---@field baselines? table<integer, kdts.Digest>
---@field scopes? table<integer, kdts.CompareScope> in place of the baselines

---@param connections kdts.Connections
---@param plan kdts.Plan
---@param options? kdts.CompareOptions
---@return table<integer, kdts.Comparison> by table number
function compare.tables(connections, plan, options)
  options = options or {}
  return each_table(connections, plan, {
    label = "Comparing",
    numbers = options.numbers,
    work = function(own, number, on_rows)
      local scope = options.scopes and options.scopes[number]
        or { baseline = (options.baselines or {})[number] }
      local comparison = compare_table(own, plan, plan.tables[number], scope, on_rows)
      comparison.notes = data.join(comparison.notes, shape.unverified_notes(plan.tables[number]))
      return comparison
    end,
  })
end

return compare
