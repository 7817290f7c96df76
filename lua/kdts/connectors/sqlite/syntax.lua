-- How SQLite spells names and times.
local key_literals = require "kdts.connectors.sql.key_literals"
local sql_lexer = require "kdts.rules.sql_lexer"
local standard = require "kdts.connectors.sql.syntax"

-- ISO text of any form, in UTC. datetime() would round the fraction, so that is added afterwards.
local ZONE = "ltrim(substr(@, 20), '.0123456789')"
local IN_UTC = ("(datetime(substr(@, 1, 19) || %s) || substr(@, 20, length(@) - 19 - length(%s)))")
  :format(ZONE, ZONE)

---@class kdts.SqliteSyntax: kdts.SqlSyntax
local syntax = {
  quote_name = standard.quote_name,
  dialect = sql_lexer.dialects.sqlite,
  second_digits = 9,
  -- A time is stored in any spelling, which reading it forgets.
  key_literals = key_literals.new(standard.quote_text, "X'%s'"),
  TEXT = standard.TEXT,
  NAME = sql_lexer.patterns(sql_lexer.dialects.sqlite).NAME + standard.NAME,
}

---@param name string
---@return string
function syntax.time_column(name)
  return (IN_UTC:gsub("@", function() return standard.quote_name(name) end))
end

---Without zeros at its end, it sorts before every longer spelling of the same time.
---@param text string
---@return string
function syntax.time_literal(text)
  return standard.quote_text(text:find "%." and text:gsub("%.?0*$", "") or text)
end

return syntax
