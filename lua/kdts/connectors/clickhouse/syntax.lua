-- How ClickHouse spells names and literals.
local fragment = require "kdts.rules.sql_fragment"
local lpeg = require "lpeg"

local C, Ct, P, S, V = lpeg.C, lpeg.Ct, lpeg.P, lpeg.S, lpeg.V

local QUOTED = fragment.quoted("'", true) + fragment.quoted('"', true) + fragment.quoted("`", true)

---@class kdts.ClickhouseSyntax: kdts.SqlSyntax
local syntax = { QUOTED = QUOTED, opaque = QUOTED + fragment.LINE_COMMENT, second_digits = 9 }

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

local GROUP = P { S "([" * (QUOTED + V(1) + (1 - S "()[]")) ^ 0 * S ")]" }
local ITEM = C((QUOTED + GROUP + (1 - P ",")) ^ 1)
local LIST = Ct((ITEM * ("," * P " " ^ 0) ^ -1) ^ 0)
local KEY = "(" * #((QUOTED + GROUP + (1 - S "()")) ^ 0 * ")" * -1)

---@param key string as system.tables gives it
---@return string[] expressions
function syntax.split_key(key)
  return LIST:match(KEY:match(key) and key:sub(2, -2) or key)
end

return syntax
