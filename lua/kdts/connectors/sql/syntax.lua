-- Standard SQL's spelling, which PostgreSQL, KaiwuDB, SQLite and Oracle share.
local lpeg = require "lpeg"
local sql = require "kdts.rules.dialects.sql"
local sql_lexer = require "kdts.rules.sql_lexer"

local P, S = lpeg.P, lpeg.S

local STANDARD = sql_lexer.patterns(sql_lexer.dialects.standard)

local syntax = {
  quote_name = sql.quote_name, quote_text = sql.quote_text,
  TEXT = STANDARD.TEXT, WORD = STANDARD.WORD,
}

---@param word string in lower case
---@return userdata pattern of it in any case
function syntax.keyword(word)
  local pattern = P(true)
  for letter in word:gmatch "." do
    pattern = pattern * (letter == " " and S " \t\r\n" ^ 1 or S(letter .. letter:upper()))
  end
  return word:find "%a$" and pattern * -(syntax.WORD + lpeg.R "09") or pattern
end

local RESERVED = P(false)
for word in ([[all and as between cross current_date current_time current_timestamp distinct false
  from full group in inner is join left limit natural not null on or order right true union using
  where]]):gmatch "%S+" do
  RESERVED = RESERVED + syntax.keyword(word)
end

syntax.NAME = STANDARD.NAME + lpeg.C(syntax.WORD - RESERVED)

---With its type, since a bare literal would be cut to a DATE column's day.
---@param text string
---@return string
function syntax.timestamp_literal(text)
  return "TIMESTAMP " .. sql.quote_text(text)
end

return syntax
