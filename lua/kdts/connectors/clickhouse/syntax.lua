-- How ClickHouse spells names and literals.
local sql_lexer = require "kdts.rules.sql_lexer"

---@class kdts.ClickhouseSyntax: kdts.SqlSyntax
local syntax = { dialect = sql_lexer.dialects.clickhouse, second_digits = 9 }

---@param name string
---@return string
function syntax.quote_name(name)
  return "`" .. name:gsub("[`\\]", "\\%0") .. "`"
end

---@param text string
---@return string
function syntax.quote_text(text)
  return "'" .. text:gsub("['\\]", "\\%0") .. "'"
end

---@param text string in UTC
---@return string
function syntax.time_literal(text)
  return ("toDateTime64(%s, 9, 'UTC')"):format(syntax.quote_text(text))
end

---A DateTime64 that the server compares with an index as it is, whatever its year.
---@param ticks integer|string since 1970
---@param digits integer of a second, in a tick
---@return string
function syntax.ticks_literal(ticks, digits)
  local sign, count = tostring(ticks):match "^(%-?)(%d+)$"
  count = ("0"):rep(digits + 1 - #count) .. count
  return ("CAST(toDecimal128('%s%s.%s0', %d), 'DateTime64(%d)')")
    :format(sign, count:sub(1, #count - digits), count:sub(#count - digits + 1), digits, digits)
end

---@param key string as system.tables gives it
---@return string[] expressions
function syntax.split_key(key)
  local tokens = sql_lexer.scan(key, syntax.dialect)
  local is_tuple = sql_lexer.is(tokens[1], "(")
  for index = 2, #tokens - 1 do is_tuple = is_tuple and tokens[index].depth > 0 end
  local list = is_tuple and key:sub(2, -2) or key
  return sql_lexer.split(list, sql_lexer.scan(list, syntax.dialect), ",")
end

return syntax
