-- How MySQL spells names and literals, under the sql_mode that the session sets.
local key_literals = require "kdts.connectors.sql.key_literals"
local sql_lexer = require "kdts.rules.sql_lexer"

local DIALECT = sql_lexer.dialects.mysql
local PATTERNS = sql_lexer.patterns(DIALECT)

---@class kdts.MysqlSyntax: kdts.SqlSyntax
local syntax = { dialect = DIALECT, TEXT = PATTERNS.TEXT, NAME = PATTERNS.NAME, second_digits = 6 }

---@param name string
---@return string
function syntax.quote_name(name)
  return "`" .. name:gsub("`", "``") .. "`"
end

---@param text string
---@return string
function syntax.quote_text(text)
  return "'" .. text:gsub("['\\]", "%0%0") .. "'"
end

syntax.time_literal = syntax.quote_text

local number = key_literals.number(syntax.quote_text)
syntax.key_literals = key_literals.new(syntax.quote_text, "X'%s'", {
  bool = function(text) return (text == "true" or text == "false") and text or number(text) end,
  float = number,
  date = syntax.quote_text,
  timestamp = syntax.quote_text,
  duration = syntax.quote_text,
  instant = function(text) return syntax.quote_text((text:gsub("%+00:00$", ""))) end,
})

---@param items string[]
---@param spell fun(item: string): string
---@return string
function syntax.list(items, spell)
  local spelt = {}
  for index, item in ipairs(items) do
    spelt[index] = spell(item)
  end
  return table.concat(spelt, ", ")
end

return syntax
