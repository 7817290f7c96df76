-- Finds the rows and tags that a time-series table would swallow without a word. Values are
-- compared as they would be stored: by their bytes, and after any rounding.
local core = require "kdts.core"
local errors = require "kdts.errors"
local shape = require "kdts.plan.shape"
local text = require "kdts.ui.text"

local MOST_EXAMPLES = 3

---Some keys that share a fault, and the finding that they make.
---@class kdts.SeriesFault
---@field finding kdts.Finding
---@field keys kdts.RowSet
---@field key_columns kdts.ColumnPlan[]

---@class kdts.SeriesCheck
---@field table kdts.TablePlan
---@field identity kdts.ColumnPlan[]
---@field primary_tags kdts.ColumnPlan[]
---@field tags kdts.ColumnPlan[]
---@field rows kdts.Tally by time and primary tags
---@field series kdts.Tally by primary tags, with the other tags as value
local Check = {}
Check.__index = Check

---@param table_plan kdts.TablePlan
---@return kdts.SeriesCheck
function Check.new(table_plan)
  return setmetatable({
    table = table_plan,
    identity = shape.identity(table_plan),
    primary_tags = shape.with_roles(table_plan, "primary_tag"),
    tags = shape.with_roles(table_plan, "tag"),
    rows = core.tally(),
    series = core.tally(),
  }, Check)
end

function Check:__close()
  self.rows:close()
  self.series:close()
end

---@param side kdts.Side
---@return fun(batch: kdts.Batch)
function Check:feeder(side)
  local identity, series = side:hasher(self.identity), side:hasher(self.primary_tags)
  local tags = self.tags[1] and side:hasher(self.tags)
  return function(batch)
    errors.check(nil, self.rows:add(side.name, batch, identity))
    if tags then
      errors.check(nil, self.series:add(side.name, batch, series, tags))
    end
  end
end

---@param columns kdts.ColumnPlan[]
---@return string
local function names_of(columns)
  local names = {}
  for index, column in ipairs(columns) do
    names[index] = column.name
  end
  return table.concat(names, ", ")
end

---@return kdts.SeriesFault[]
function Check:faults()
  local rows = errors.check(nil, self.rows:ask(MOST_EXAMPLES, "repeated", "taken"))
  local series = errors.check(nil, self.series:ask(MOST_EXAMPLES, "varying"))
  local faults, identity = {}, names_of(self.identity)
  local function add(answer, key_columns, code, message, fix)
    if answer.count > 0 then
      local finding = { code = code, blocks = true, table = self.table.name, count = answer.count }
      finding.message, finding.fix, finding.examples = message, fix, {}
      faults[#faults + 1] = { finding = finding, keys = answer.keys, key_columns = key_columns }
    end
  end
  add(rows.repeated, self.identity, "duplicate-rows",
    ("%s would overwrite another with the same (%s)")
      :format(text.count(rows.repeated.count, "row"), identity),
    "add the column that tells them apart to primary_tags")
  add(rows.taken, self.identity, "rows-exist",
    ("the target already has %s with the same (%s)")
      :format(text.count(rows.taken.count, "row"), identity),
    "leave them out with --from or --to")
  add(series.varying, self.primary_tags, "tag-changes",
    ("in %s series the tags (%s) change, and KaiwuDB keeps only a series' first")
      :format(text.number(series.varying.count), names_of(self.tags)),
    "take the column that changes out of tags, which makes it a value, or add it to primary_tags")
  return faults
end

---Only hashes were kept, so naming some of the keys takes another look at the source.
---@param source kdts.Side
---@return kdts.Finding[]
function Check:findings(source)
  local faults, findings, named = self:faults(), {}, {}
  local function name_keys(fault, batch)
    local examples = fault.finding.examples
    for _, row in ipairs(fault.keys:find(source:hasher(fault.key_columns), batch)) do
      local key = source:describe(batch:texts(row), fault.key_columns)
      examples[#examples + 1] = not named[fault.finding.code .. key] and key or nil
      named[fault.finding.code .. key] = true
    end
  end
  if faults[1] then
    source.scan(function(batch)
      for _, fault in ipairs(faults) do
        if #fault.finding.examples < MOST_EXAMPLES then
          name_keys(fault, batch)
        end
      end
    end)
  end
  for index, fault in ipairs(faults) do
    findings[index] = fault.finding
  end
  return findings
end

return Check
