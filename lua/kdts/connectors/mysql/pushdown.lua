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

---@param session kdts.MysqlSession
---@param selection kdts.Selection
---@param request kdts.PushdownRequest
---@return boolean clean
return function(session, selection, request)
  local tests = { unfit_time(syntax.quote_name(request.time.source.name), request.time.rule) }
  for _, tag in ipairs(request.primary_tags) do
    local value = comparable(selection.table, tag)
    if not value then return false end
    tests = data.join(tests, unfit_tag(value, tag))
  end
  local conditions =
    data.join(select.conditions(syntax, selection), "(" .. table.concat(tests, " OR ") .. ")")
  local statement = select.statement({}, keys.from(selection.table), conditions)
  -- Should the server refuse this, the scan still gives the answer.
  local suspects, err = session.connection:query(statement .. " LIMIT 1")
  if err and err.kind == "failed" then
    return false
  end
  return #errors.check("source", suspects, err) == 0
end
