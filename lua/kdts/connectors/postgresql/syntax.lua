-- How PostgreSQL spells names and literals.
local key_literals = require "kdts.connectors.sql.key_literals"
local sql_lexer = require "kdts.rules.sql_lexer"
local standard = require "kdts.connectors.sql.syntax"

local quote = standard.quote_text

---@type kdts.SqlSyntax
return {
  quote_name = standard.quote_name,
  dialect = sql_lexer.dialects.postgresql,
  time_literal = standard.timestamp_literal,
  second_digits = 6,
  -- A quoted literal takes the type of its column.
  key_literals = key_literals.new(quote, "decode('%s', 'hex')",
    { bool = quote, float = quote, date = quote, timestamp = quote, instant = quote }),
}
