-- Reads a CREATE TABLE statement of KDTS's preview, whatever its layout.
local data = require "kdts.base.data"
local lpeg = require "lpeg"
local syntax = require "kdts.connectors.sql.syntax"

local ddl = {}

---@class kdts.CreatedColumn
---@field name string
---@field type string
---@field nullable boolean
---@field role "value"|"tag"|"primary_tag"
---@field words table<string, true> the key words of its definition
---@field tokens table[] that definition

---@class kdts.CreatedTable
---@field path string[] its name, after those of its database and schema if they are given
---@field columns kdts.CreatedColumn[]
---@field words table<string, true> the key words of the whole statement
---@field constraints table[][] the tokens of each key, index and check among its columns
---@field options table[] the tokens after its columns

local ENDS_TYPE = data.set {
  "NOT", "NULL", "DEFAULT", "PRIMARY", "UNIQUE", "COMMENT", "CHECK", "REFERENCES", "CONSTRAINT",
  "COLLATE", "AUTO_INCREMENT",
}
local STARTS_CONSTRAINT =
  data.set { "PRIMARY", "UNIQUE", "INDEX", "CONSTRAINT", "FOREIGN", "CHECK", "FAMILY" }

local P, R, S, V = lpeg.P, lpeg.R, lpeg.S, lpeg.V

local SPACE = (S " \t\r\n" + "--" * (1 - P "\n") ^ 0 + "/*" * (1 - P "*/") ^ 0 * "*/") ^ 0
local NAME = syntax.between '"' / function(name) return { name = name } end
local ESCAPED_TEXT = S "eE" * "'" * ("\\" * P(1) + "''" + (1 - P "'")) ^ 0 * "'"
local TEXT = ESCAPED_TEXT / function() return {} end
  + syntax.between "'" / function(text) return { text = text } end
local WORD = (R("az", "AZ", "09", "\128\255") + S "_$") ^ 1
  / function(word) return { word = word:upper(), name = word:lower() } end
local MARK = (1 - S "()\"'") / function(mark) return { mark = mark } end
local TOKENS = P {
  lpeg.Ct(SPACE * ((NAME + TEXT + WORD + V "group" + MARK) * SPACE) ^ 0),
  group = "(" * V(1) * ")" / function(tokens) return { group = tokens } end,
} * -1
local STATEMENT = lpeg.C((((NAME + TEXT + WORD) / 0 + (1 - S ";\"'")) * SPACE) ^ 1)
local STATEMENTS = lpeg.Ct(SPACE * ((STATEMENT + ";") * SPACE) ^ 0) * -1

---@param tokens table[]
---@return table[][] items between its commas
local function items_of(tokens)
  local items = { {} }
  for _, token in ipairs(tokens) do
    if token.mark == "," then items[#items + 1] = {} else table.insert(items[#items], token) end
  end
  return items
end

---@param tokens table[]
---@param words table<string, true>
---@return table<string, true> words
local function gather_words(tokens, words)
  for _, token in ipairs(tokens) do
    if token.word then words[token.word] = true end
    if token.group then gather_words(token.group, words) end
  end
  return words
end

---@param tokens table[]
---@param first integer
---@return string type as far as the first word that is no part of one
local function type_at(tokens, first)
  local parts = {}
  for index = first, #tokens do
    local token = tokens[index]
    if ENDS_TYPE[token.word] then break end
    parts[#parts + 1] = token.group and "(" .. type_at(token.group, 1) .. ")"
      or token.word or token.mark
  end
  return (table.concat(parts, " "):gsub(" ?([(,]) ?", "%1"))
end

---@param tokens table[]
---@param first string
---@param second string
---@return integer? position of the token after those two words
local function after(tokens, first, second)
  for index = 2, #tokens do
    if tokens[index - 1].word == first and tokens[index].word == second then return index + 1 end
  end
end

---@param columns kdts.CreatedColumn[]
---@param group table[]
---@param role "value"|"tag"
local function add_columns(columns, group, role)
  for _, item in ipairs(items_of(group)) do
    if item[1] and item[1].name and not STARTS_CONSTRAINT[item[1].word] then
      columns[#columns + 1] = {
        name = item[1].name,
        type = type_at(item, 2),
        nullable = not after(item, "NOT", "NULL"),
        role = role,
        words = gather_words(item, {}),
        tokens = item,
      }
    end
  end
end

---@param tokens table[]
---@param first integer
---@param columns kdts.CreatedColumn[]
local function add_tags(tokens, first, columns)
  local primary = {}
  for index = first, #tokens - 1 do
    local word, group = tokens[index].word, tokens[index + 1].group
    if group and (word == "TAGS" or word == "ATTRIBUTES") then
      if tokens[index - 1].word == "PRIMARY" then
        for _, token in ipairs(group) do primary[token.name or token] = true end
      else
        add_columns(columns, group, "tag")
      end
    end
  end
  for _, column in ipairs(columns) do
    if primary[column.name] then column.role = "primary_tag" end
  end
end

---@param statement string
---@return kdts.CreatedTable? nil if it is not understood
function ddl.read(statement)
  local tokens = TOKENS:match(statement)
  local position = tokens and after(tokens, "CREATE", "TABLE")
  if not position then return nil end
  if (tokens[position] or {}).word == "IF" then position = position + #{ "IF", "NOT", "EXISTS" } end
  local created = { path = {}, columns = {}, words = gather_words(tokens, {}) }
  while tokens[position] and not tokens[position].group do
    created.path[#created.path + 1] = tokens[position].name
    position = position + 1
  end
  if not tokens[position] or #created.path == 0 then return nil end
  add_columns(created.columns, tokens[position].group, "value")
  add_tags(tokens, position + 1, created.columns)
  created.constraints, created.options = {}, table.move(tokens, position + 1, #tokens, 1, {})
  for _, item in ipairs(items_of(tokens[position].group)) do
    if item[1] and STARTS_CONSTRAINT[item[1].word] then table.insert(created.constraints, item) end
  end
  return created
end

---@param text string
---@return string[]? statements nil if a quotation is not closed
function ddl.split(text)
  return STATEMENTS:match(text)
end

---A token has a `word` in capitals, a `name`, a `text`, a `mark`, or the `group` in brackets.
---@param statement string
---@return table[] tokens none if it is not understood
function ddl.tokens(statement)
  return TOKENS:match(statement) or {}
end

ddl.items, ddl.after = items_of, after

return ddl
