-- Build requests made from a recipe, with no server: the table is planned from its columns.
local data = require "kdts.base.data"
local json = require("kdts.core").json
local kdts = require "kdts"
local mappings = require "kdts.backends.kdts.mappings"
local plan = require "kdts.plan"
local scratch = require "spec.support.scratch"
local support = require "spec.plan.support"
local types = require "kdts.rules.types"

local requests = {}

requests.CSV =
  { skipEmptyRecords = true, useTextQualifier = true, trimWhitespace = false, safetySwitch = false }

local published = {}
for _, exchange in ipairs(json.decode(scratch.read "spec/fixtures/kdts/exchanges.json")) do
  published[exchange.name] = exchange.request
end

---A copy of the request in a published exchange.
function requests.published(name)
  return json.decode(json.encode(assert(published[name], name)))
end

---A copy of a mapping, with the JSON inside its strings decoded, so that key order does not count.
function requests.opened(mapping)
  local source = data.overlay(mapping.source)
  for _, key in ipairs { "column", "path", "query", "csvReaderConfig" } do
    if source[key] and source[key]:find '^%[?[{"]' then
      source[key] = json.decode(source[key]) or source[key]
    end
  end
  return { source = source, target = mapping.target }
end

local function source_column(name, type_name)
  local parsed = assert(types.parse(type_name, "relational", "value"))
  local value_type =
    { kind = parsed.kind, bits = parsed.bits, digits = 3, max_bytes = parsed.width }
  return { name = name, native = type_name:lower(), type = value_type, nullable = true }
end

---`columns` is "NAME TYPE, ...". Rules with tags make a time-series table. `more` has recipe keys.
function requests.mapping(source, name, columns, rules, more)
  local job = support.job(data.overlay({
    source = source,
    target = "kaiwudb://loader@kwdb.example/harbor",
    engine = rules.primary_tags and "timeseries" or "relational",
    tables = { [name] = rules },
  }, more))
  local described, expressions = support.table(name, {}), {}
  for index, column in ipairs(kdts.structure(columns)) do
    described.columns[index] = source_column(column.name, column.type)
  end
  for _, rule in pairs(rules.columns or {}) do
    if rule and rule.sql then expressions[rule.sql] = source_column(rule.sql, "FLOAT8") end
  end
  local planned = plan.build(job, support.catalog {
    via = "kdts", tables = { described }, expressions = { [name] = expressions },
  })
  return json.decode(json.encode(mappings.of(job, planned, planned.tables[1])))
end

function requests.refusal(...)
  return support.usage(requests.mapping, ...)
end

return requests
