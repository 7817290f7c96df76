-- How SQL Server spells names and literals.
local key_literals = require "kdts.connectors.sql.key_literals"
local sql_lexer = require "kdts.rules.sql_lexer"

local syntax = { dialect = sql_lexer.dialects.sqlserver, second_digits = 7 }

---@param name string
---@return string
function syntax.quote_name(name)
  return "[" .. name:gsub("%]", "]]") .. "]"
end

---@param text string
---@return string
function syntax.quote_text(text)
  return "N'" .. text:gsub("'", "''") .. "'"
end

---Beside a DATETIMEOFFSET, it counts as UTC.
---@param text string
---@return string
function syntax.time_literal(text)
  return ("CAST(%s AS DATETIME2)"):format(syntax.quote_text(text))
end

syntax.key_literals = key_literals.new(syntax.quote_text, "0x%s")

return syntax
