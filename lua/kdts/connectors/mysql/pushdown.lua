-- Has the server look for what a time-series table would lose. A test may suspect a good row, which
-- costs only a scan, but must never pass a bad one.
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local keys = require "kdts.connectors.mysql.keys"
local select = require "kdts.connectors.sql.select"
local syntax = require "kdts.connectors.mysql.syntax"

local AS_UTF8 = {
  utf8 = "CAST(%s AS BINARY)",
  utf8mb3 = "CAST(%s AS BINARY)",
  utf8mb4 = "CAST(%s AS BINARY)",
  latin1 = "CAST(CONVERT(%s USING utf8mb4) AS BINARY)",
}
local FIRST_SECOND, LAST_SECOND = -62135596800, 253402300799 -- of the years 1 to 9999
local SAMPLE_ROWS = 20000
-- Past this, a sort would burden the server's temporary space.
local MOST_SORTED_ROWS = 20000000

---@param seconds integer
---@return string
local function time_literal(seconds)
  local at = os.date("!*t", math.max(FIRST_SECOND, math.min(seconds, LAST_SECOND)))
  return ("TIMESTAMP'%04d-%02d-%02d %02d:%02d:%02d'")
    :format(at.year, at.month, at.day, at.hour, at.min, at.sec)
end

---Also true of NULL, and of dates that no calendar has.
---@param sql string
---@param rule kdts.ValueRule
---@return string
local function unfit_time(sql, rule)
  local real_day = ("MONTH(@) AND DAY(@) AND (DAY(@) < 29 OR DAY(@) <= DAY(LAST_DAY(@)))")
    :gsub("@", { ["@"] = sql })
  local first = math.max(rule.min or FIRST_SECOND, rule.oldest or FIRST_SECOND)
  return ("(%s BETWEEN %s AND %s AND %s) IS NOT TRUE")
    :format(sql, time_literal(first), time_literal(rule.max or LAST_SECOND), real_day)
end

---@param sql string gives the value as `comparable` does
---@param tag kdts.PushdownColumn
---@return string[] tests for what the declaration leaves open
local function unfit_tag(sql, tag)
  local rule, declared, tests = tag.rule, tag.source.type, {}
  if tag.source.nullable and not rule.nullable then
    tests[#tests + 1] = sql .. " IS NULL"
  end
  if declared.kind == "text" then
    if rule.max_bytes and (declared.max_bytes or math.huge) > rule.max_bytes then
      tests[#tests + 1] = ("LENGTH(%s) > %d"):format(sql, rule.max_bytes)
    end
    if rule.max_chars and (declared.max_chars or math.huge) > rule.max_chars then
      tests[#tests + 1] = ("CHAR_LENGTH(CONVERT(%s USING utf8mb4)) > %d")
        :format(sql, rule.max_chars)
    end
    -- ED starts a surrogate, which the server stores although it is not UTF-8.
    tests[#tests + 1] = ("LOCATE(X'00', %s) OR LOCATE(X'ED', %s)"):format(sql, sql)
  end
  return tests
end

---@param source_table kdts.SourceTable
---@param tag kdts.PushdownColumn
---@return string? sql that compares as the target does; nil if there is none
local function comparable(source_table, tag)
  local name = tag.source.name
  local form = tag.source.type.kind ~= "text" and "%s"
    or AS_UTF8[source_table.details.charsets[name]]
  return form and form:format(syntax.quote_name(name))
end

---@param request kdts.PushdownRequest
---@param values table<kdts.PushdownColumn, string>
---@return string[] tests on a row
local function row_tests(request, values)
  local tests = { unfit_time(syntax.quote_name(request.time.source.name), request.time.rule) }
  for _, tag in ipairs(request.primary_tags) do
    tests = data.join(tests, unfit_tag(values[tag], tag))
  end
  return tests
end

---Where a tag does not change, its least value stands for all of the series' rows.
---@param request kdts.PushdownRequest
---@param values table<kdts.PushdownColumn, string>
---@return string[] tests on a series
local function series_tests(request, values)
  local time = syntax.quote_name(request.time.source.name)
  local tests = { ("MAX(%s)"):format(unfit_time(time, request.time.rule)) }
  if not request.unique then
    tests[#tests + 1] = ("COUNT(DISTINCT %s) < COUNT(*)"):format(time)
  end
  for _, tag in ipairs(request.tags) do
    local sql = values[tag]
    tests[#tests + 1] = ("MIN(%s) <> MAX(%s)"):format(sql, sql)
    tests[#tests + 1] = tag.source.nullable and ("COUNT(%s) NOT IN (0, COUNT(*))"):format(sql)
      or nil
  end
  for _, tag in ipairs(data.join(request.primary_tags, request.tags)) do
    tests = data.join(tests, unfit_tag(("MIN(%s)"):format(values[tag]), tag))
  end
  return tests
end

---With very many series, or very many rows to sort, a scan is quicker than grouping.
---@param session kdts.MysqlSession
---@param selection kdts.Selection
---@param request kdts.PushdownRequest
---@param series string[]
---@return boolean
local function is_worth_grouping(session, selection, request, series)
  local rows = selection.table.estimated_rows or 0
  if rows <= SAMPLE_ROWS then
    return true
  elseif not request.unique and rows > MOST_SORTED_ROWS then
    return false
  end
  local key = ("CONCAT_WS(',', %s) AS series"):format(table.concat(series, ", "))
  local sample = select.statement({ key }, keys.from(selection.table), {})
  local sql = ("SELECT COUNT(DISTINCT series) FROM (%s LIMIT %d) AS sample")
  return session:query(sql:format(sample, SAMPLE_ROWS))[1][1] <= SAMPLE_ROWS // 2
end

---@param session kdts.MysqlSession
---@param selection kdts.Selection
---@param request kdts.PushdownRequest
---@return boolean clean
return function(session, selection, request)
  local values, series = {}, {}
  for index, tag in ipairs(data.join(request.primary_tags, request.tags)) do
    values[tag] = comparable(selection.table, tag)
    if not values[tag] then
      return false
    end
    series[index] = request.primary_tags[index] and values[tag]
  end
  local conditions, grouping = select.conditions(syntax, selection), ""
  if request.unique and not request.tags[1] then
    conditions[#conditions + 1] = "(" .. table.concat(row_tests(request, values), " OR ") .. ")"
  elseif series[1] and is_worth_grouping(session, selection, request, series) then
    grouping = (" GROUP BY %s HAVING %s")
      :format(table.concat(series, ", "), table.concat(series_tests(request, values), " OR "))
  else
    return false
  end
  local statement = select.statement({}, keys.from(selection.table), conditions)
  -- Should the server refuse this, or run out of room for it, the scan still gives the answer.
  local suspects, err = session.connection:query(statement .. grouping .. " LIMIT 1")
  if err and err.kind == "failed" then
    return false
  end
  return #errors.check("source", suspects, err) == 0
end
