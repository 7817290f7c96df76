-- Rows that share a key, with each other or with the target's: what becomes of them.
local Diff = require "kdts.engine.verify.diff"
local Side = require "kdts.engine.verify.side"
local shape = require "kdts.rules.shape"
local text = require "kdts.base.text"

local collisions = {}

local CHOOSE = 'duplicates = "first" or "last" (--duplicates)'

---@param check kdts.SeriesCheck
---@param kind { code: string, question: "repeated"|"taken", lead: string }
---@param outcome string
---@param fix? string given if it blocks
local function report(check, kind, outcome, fix)
  local message = ("%s %s; %s"):format(kind.lead, check:describe(kind.question), outcome)
  check:report(check:ask(kind.question),
    { code = kind.code, blocks = fix ~= nil, message = message, fix = fix })
end

local REPEATED = { code = "duplicate-rows", question = "repeated", lead = "the source repeats" }
local TAKEN = { code = "rows-exist", question = "taken", lead = "the target already has" }

---@param review kdts.TableReview
---@param check kdts.SeriesCheck
function collisions.within_source(review, check)
  local which = review.rules.duplicates
  if review.plan.engine == "relational" then
    report(check, REPEATED, "the target will refuse all but one of each")
  elseif which then
    report(check, REPEATED, ("the %s of each is kept, as chosen"):format(which))
  else
    local choice = review.plan.via == "kdts" and " and --via builtin" or ""
    report(check, REPEATED, "they would overwrite each other", "add the column that tells them "
      .. "apart to primary_tags, or keep one of each with " .. CHOOSE .. choice)
  end
end

---@param review kdts.TableReview
---@return integer rows of the source whose key the target has, with other values
local function count_unlike(review)
  local whole = shape.keeping(review.table, review.outcome.duplicates)
  local source = Side.source(review.own, review.plan, whole)
  local diff <close> = Diff.new(source.key, source.columns)
  return diff:scan({ source, Side.target(review.own, whole) }):ask(0, "varying").varying.count
end

---@param review kdts.TableReview
---@param check kdts.SeriesCheck
---@return "keep"|"replace"|nil
local function settle_last(review, check)
  local target = review.own:target()
  local rule = not target.dedup_rule and "override" or target:dedup_rule()
  if rule == "override" then
    report(check, TAKEN, "the source's rows replace them, as chosen")
    return "replace"
  end
  local unlike = count_unlike(review)
  if unlike == 0 then
    report(check, TAKEN, "they equal the source's, and stay")
    return "keep"
  end
  local reason = rule and "ts.dedup.rule is " .. rule or "this user cannot see ts.dedup.rule"
  report(check, TAKEN,
    ("the values differ in %s, which cannot be replaced since %s")
      :format(text.number(unlike), reason),
    'keep the target\'s rows with duplicates = "first", delete them first, or run as an admin '
      .. "with ts.dedup.rule set to override")
end

---@param review kdts.TableReview
---@param check kdts.SeriesCheck
---@return "keep"|"replace"|nil
function collisions.with_target(review, check)
  local which = review.rules.duplicates
  if check:ask("taken").count == 0 then
    return nil
  elseif review.plan.engine == "relational" then
    report(check, TAKEN, "it will refuse the source's")
  elseif which == "first" then
    report(check, TAKEN, "they stay, as chosen")
    return "keep"
  elseif which == "last" then
    return settle_last(review, check)
  else
    report(check, TAKEN, "one of each pair would be lost",
      "leave them out with --from or --to, or choose with " .. CHOOSE)
  end
end

return collisions
