-- Which tables a job takes, and the rules and name of each.
local Report = require "kdts.plan.report"
local data = require "kdts.recipe.data"
local schema = require "kdts.recipe.schema"
local shapes = require "kdts.recipe.shapes"

local choice = {}

---@param job kdts.Job
---@param listing kdts.TableListing[]
---@param report kdts.PlanReport
---@return table<string, kdts.TableListing>
local function index_listing(job, listing, report)
  local by_name, reported = {}, {}
  for _, entry in ipairs(listing) do by_name[entry.name] = entry end
  local known = data.names(by_name)
  for _, name in ipairs(data.join(job.listed, data.names(job.tables))) do
    if not by_name[name] and not reported[name] then
      reported[name] = true
      report:unknown({ "tables", name }, ('the source has no table "%s"'):format(name), name, known)
    end
  end
  return by_name
end

---A view that is named is read as a table, unless `views` is on and it has no rule but a name.
---@param job kdts.Job
---@param entry kdts.TableListing
---@param is_listed boolean
---@return "tables"|"views"|"skipped_views"
local function group_of(job, entry, is_listed)
  if not entry.is_view then return "tables" end
  local rules = data.overlay(job.tables[entry.name] or nil)
  rules.name = nil
  return job.views and not next(rules) and "views" or is_listed and "tables" or "skipped_views"
end

---@param job kdts.Job
---@param by_name table<string, kdts.TableListing>
---@return string[] names with `views` on, every view unless some are named
local function candidates(job, by_name)
  if #job.listed == 0 then return data.names(by_name) end
  local views = {}
  for _, name in ipairs(job.views and data.names(by_name) or {}) do
    if by_name[name].is_view then views[#views + 1] = name end
  end
  for _, name in ipairs(job.listed) do
    if by_name[name].is_view then return job.listed end
  end
  return data.join(job.listed, views)
end

---@param job kdts.Job
---@param listing kdts.TableListing[]
---@return kdts.Chosen
function choice.choose_tables(job, listing)
  local report = Report.new(job)
  local by_name = index_listing(job, listing, report)
  report:raise_faults()
  local chosen, listed = { tables = {}, views = {}, skipped_views = {} }, data.set(job.listed)
  for _, name in ipairs(candidates(job, by_name)) do
    if job.tables[name] ~= false then
      table.insert(chosen[group_of(job, by_name[name], listed[name])], name)
    end
  end
  if #chosen.tables + #chosen.views == 0 then
    report:fault(nil, #listing == 0 and "the source has no tables" or "no table is left to copy",
      "Check the database in --source, and the tables that are left out.")
    report:raise_faults()
  end
  return chosen
end

---A column that the upper rules give a role loses the role that the lower ones gave it.
---@param lower kdts.TableRules
---@param upper kdts.TableRules?
---@return kdts.TableRules
local function lay_rules(lower, upper)
  if not upper then return lower end
  local merged = shapes.merge(schema.table_rules, lower, upper)
  local taken = data.set(data.join(upper.time, upper.primary_tags, upper.tags))
  for _, key in ipairs { "primary_tags", "tags" } do
    if lower[key] and not upper[key] then
      merged[key] = {}
      for _, name in ipairs(lower[key]) do
        if not taken[name] then table.insert(merged[key], name) end
      end
    end
  end
  return merged
end

---The recipe's defaults, then its rules for the table, then the command line.
---@param job kdts.Job
---@param source_name string
---@return kdts.TableRules
function choice.rules_for(job, source_name)
  return lay_rules(lay_rules(job.defaults or {}, job.tables[source_name] or nil), job.overrides)
end

---@param job kdts.Job
---@param source_name string
---@return string
function choice.target_name(job, source_name)
  return (job.tables[source_name] or {}).name or (job.defaults or {}).name or source_name
end

---Where the rule that a table ends up with was given, for `job.locate`.
---@param job kdts.Job
---@param source_name string
---@param key string of kdts.TableRules
---@param entry? string a key or an item inside it
---@return kdts.KeyPath
function choice.origin(job, source_name, key, entry)
  if job.overrides[key] then return { "overrides", key } end
  local own = (job.tables[source_name] or {})[key]
  if schema.table_rules.fields[key].values and own and entry then own = own[entry] end
  return own ~= nil and { "tables", source_name, key, entry } or { "defaults", key, entry }
end

return choice
