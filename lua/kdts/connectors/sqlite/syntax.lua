-- How SQLite spells names and times.
local fragment = require "kdts.rules.sql_fragment"
local key_literals = require "kdts.connectors.sql.key_literals"
local lpeg = require "lpeg"
local standard = require "kdts.connectors.sql.syntax"

local BRACKETED = "[" * lpeg.C((1 - lpeg.P "]") ^ 0) * "]"

-- ISO text of any form, in UTC. datetime() would round the fraction, so that is added afterwards.
local ZONE = "ltrim(substr(@, 20), '.0123456789')"
local IN_UTC = ("(datetime(substr(@, 1, 19) || %s) || substr(@, 20, length(@) - 19 - length(%s)))")
  :format(ZONE, ZONE)

---@class kdts.SqliteSyntax: kdts.SqlSyntax
local syntax = {
  quote_name = standard.quote_name,
  opaque = fragment.quoted "'" + fragment.quoted '"' + fragment.quoted "`" + BRACKETED / 0
    + fragment.LINE_COMMENT,
  second_digits = 9,
  -- A time is stored in any spelling, which reading it forgets.
  key_literals = key_literals.new(standard.quote_text, "X'%s'"),
  TEXT = standard.TEXT,
  NAME = standard.between "`" + BRACKETED + standard.NAME,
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
