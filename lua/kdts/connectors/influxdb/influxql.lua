-- Asking InfluxDB in InfluxQL, which both versions answer at /query.
local Server = require "kdts.connectors.series.server"
local base = require "kdts.connectors.source.base"
local data = require "kdts.base.data"
local spans = require "kdts.connectors.series.spans"

---@class kdts.InfluxLink
---@field server kdts.SeriesServer
---@field database string

---A field as one of its types: a statement returns only one type for each of its items.
---@alias kdts.InfluxItem { key: string, type: string }

---@class kdts.Measurement
---@field policy string
---@field name string
---@field items kdts.InfluxItem[]

local influxql = {}

-- Without an end, some statements stop at the present.
local ALL_TIME = { first = math.mininteger + 2, last = math.maxinteger - 1 }
local ESCAPES = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n" }

---@param name string
---@return string
function influxql.quote(name)
  return '"' .. name:gsub('["\\\n]', ESCAPES) .. '"'
end

---A chunked reply is not cut at the server's max-row-limit.
---@param link kdts.InfluxLink
---@param statement string
---@param rules? kdts.ReadRules
---@return kdts.SeriesCall
function influxql.call(link, statement, rules)
  return {
    path = "/query?" .. Server.form { db = link.database, epoch = "ns", chunked = "true" },
    body = Server.form { q = statement },
    type = "application/x-www-form-urlencoded",
    rules = rules,
  }
end

---@param link kdts.InfluxLink
---@param statement string
---@param rules? kdts.ReadRules
---@return { name: string, [integer]: any }[] rows each with the `name` of its series
function influxql.rows(link, statement, rules)
  local rows, complete = {}, false
  for line in link.server:fetch(influxql.call(link, statement, rules)):gmatch "[^\n]+" do
    local document = link.server:decode(line)
    local result = (document.results or {})[1] or {}
    if document.error or result.error then base.fail("failed", document.error or result.error) end
    complete = not result.partial
    for _, series in ipairs(result.series or {}) do
      complete = complete and not series.partial
      for _, values in ipairs(series.values or {}) do
        rows[#rows + 1] = data.overlay(values, { name = series.name })
      end
    end
  end
  if not complete then base.fail("connection", "the reply ended before its last row") end
  return rows
end

---@param measurement kdts.Measurement
---@return string
function influxql.from(measurement)
  return " FROM " .. influxql.quote(measurement.policy) .. "." .. influxql.quote(measurement.name)
end

---@param measurement kdts.Measurement
---@param form string for each item, such as "count(%s)"
---@param span kdts.Span
---@return string
function influxql.select(measurement, form, span)
  local list = {}
  for index, item in ipairs(measurement.items) do
    list[index] = form:format(influxql.quote(item.key) .. "::" .. item.type) .. " AS v" .. index
  end
  local conditions = spans.conditions(spans.overlap(ALL_TIME, span), "time")
  return "SELECT " .. table.concat(list, ", ") .. influxql.from(measurement)
    .. " WHERE " .. table.concat(conditions, " AND ")
end

---@param link kdts.InfluxLink
---@param measurement kdts.Measurement
---@param span kdts.Span
---@param rules? kdts.ReadRules
---@return integer[] counts of each item's values
function influxql.counts(link, measurement, span, rules)
  local row = influxql.rows(link, influxql.select(measurement, "count(%s)", span), rules)[1] or {}
  local counts = {}
  for index in ipairs(measurement.items) do
    counts[index] = math.type(row[index + 1]) and row[index + 1] or 0
  end
  return counts
end

return influxql
