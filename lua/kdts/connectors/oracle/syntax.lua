-- How Oracle spells names and literals.
local key_literals = require "kdts.connectors.sql.key_literals"
local sql_lexer = require "kdts.rules.sql_lexer"
local standard = require "kdts.connectors.sql.syntax"

return {
  quote_name = standard.quote_name,
  quote_text = standard.quote_text,
  -- The session's zone is UTC, so this also serves for an instant.
  time_literal = standard.timestamp_literal,
  dialect = sql_lexer.dialects.oracle,
  second_digits = 9,
  key_literals = key_literals.new(standard.quote_text, "HEXTORAW('%s')"),
}
