-- How Oracle spells names and literals.
local fragment = require "kdts.rules.sql_fragment"
local key_literals = require "kdts.connectors.sql.key_literals"
local lpeg = require "lpeg"
local standard = require "kdts.connectors.sql.syntax"

local CLOSERS = { ["("] = ")", ["["] = "]", ["{"] = "}", ["<"] = ">" }

-- q'[it's]'
local ALTERNATIVE = lpeg.Cmt(lpeg.S "qQ" * "'" * lpeg.C(1), function(sql, position, mark)
  local _, last = sql:find((CLOSERS[mark] or mark) .. "'", position, true)
  return last and last + 1
end)

return {
  quote_name = standard.quote_name,
  quote_text = standard.quote_text,
  -- The session's zone is UTC, so this also serves for an instant.
  time_literal = standard.timestamp_literal,
  opaque = ALTERNATIVE + fragment.quoted "'" + fragment.quoted '"' + fragment.LINE_COMMENT,
  second_digits = 9,
  key_literals = key_literals.new(standard.quote_text, "HEXTORAW('%s')"),
}
