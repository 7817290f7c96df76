-- Standard SQL's spelling, which PostgreSQL, KaiwuDB, SQLite and Oracle share.
local fragment = require "kdts.rules.sql_fragment"
local lpeg = require "lpeg"
local sql = require "kdts.rules.dialects.sql"

local C, Cs, P, R, S = lpeg.C, lpeg.Cs, lpeg.P, lpeg.R, lpeg.S

local LETTER = R("az", "AZ", "\128\255") + "_"
local WORD = LETTER * (LETTER + R "09" + "$") ^ 0

local syntax = { quote_name = sql.quote_name, quote_text = sql.quote_text, WORD = WORD }

---@param mark string
---@return userdata pattern that captures what stands between two such marks
function syntax.between(mark)
  return mark * Cs((P(mark .. mark) / mark + (1 - P(mark))) ^ 0) * mark
end

---@param word string in lower case
---@return userdata pattern of it in any case
function syntax.keyword(word)
  local pattern = P(true)
  for letter in word:gmatch "." do
    pattern = pattern * (letter == " " and S " \t\r\n" ^ 1 or S(letter .. letter:upper()))
  end
  return word:find "%a$" and pattern * -(LETTER + R "09") or pattern
end

local RESERVED = P(false)
for word in ([[all and as between cross current_date current_time current_timestamp distinct false
  from full group in inner is join left limit natural not null on or order right true union using
  where]]):gmatch "%S+" do
  RESERVED = RESERVED + syntax.keyword(word)
end

syntax.TEXT = syntax.between "'"
syntax.NAME = syntax.between '"' + C(WORD - RESERVED)
syntax.LINE_COMMENT = "--" * (1 - S "\r\n") ^ 0

local DOLLAR_QUOTED = lpeg.Cmt(C("$" * (LETTER * (LETTER + R "09") ^ 0) ^ -1 * "$"),
  function(text, position, mark)
    local _, last = text:find(mark, position, true)
    return last and last + 1
  end)
local ESCAPED = S "eE" * fragment.quoted("'", true) ^ 1

---As kdts.SqlSyntax.opaque, for PostgreSQL and KaiwuDB.
syntax.PQ_OPAQUE = ESCAPED + fragment.quoted "'" + fragment.quoted '"' + DOLLAR_QUOTED
  + syntax.LINE_COMMENT + WORD

---With its type, since a bare literal would be cut to a DATE column's day.
---@param text string
---@return string
function syntax.timestamp_literal(text)
  return "TIMESTAMP " .. sql.quote_text(text)
end

return syntax
