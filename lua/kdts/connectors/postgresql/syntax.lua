-- How PostgreSQL spells names and literals.
local key_literals = require "kdts.connectors.sql.key_literals"
local standard = require "kdts.connectors.sql.syntax"

local quote = standard.quote_text

---@type kdts.SqlSyntax
return {
  quote_name = standard.quote_name,
  opaque = standard.PQ_OPAQUE,
  time_literal = standard.timestamp_literal,
  second_digits = 6,
  -- A quoted literal takes the type of its column.
  key_literals = key_literals.new(quote, "decode('%s', 'hex')",
    { bool = quote, float = quote, date = quote, timestamp = quote, instant = quote }),
}
