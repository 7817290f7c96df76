-- Reads a CREATE TABLE statement of KDTS's preview, whatever its layout.
local data = require "kdts.base.data"
local sql_lexer = require "kdts.rules.sql_lexer"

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

---A token has a `word` in capitals, a `name`, a `text`, a `mark`, or the `group` in brackets.
---@param statement string
---@return table[] tokens none if it is not understood
function ddl.tokens(statement)
  local open = { {} }
  for _, token in ipairs(sql_lexer.tokens(statement) or {}) do
    local kind, value, list = token.kind, token.value, open[#open]
    if sql_lexer.is(token, "(") then
      open[#open + 1] = {}
      list[#list + 1] = { group = open[#open] }
    elseif sql_lexer.is(token, ")") then
      if #open == 1 then return {} end
      open[#open] = nil
    elseif kind == "word" or kind == "number" then
      list[#list + 1] = { word = value:upper(), name = value:lower(), is_number = kind == "number" }
    else
      list[#list + 1] = { [kind == "symbol" and "mark" or kind] = value }
    end
  end
  return #open == 1 and open[1] or {}
end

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
  local tokens = ddl.tokens(statement)
  local position = after(tokens, "CREATE", "TABLE")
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
  local tokens = sql_lexer.tokens(text)
  return tokens and sql_lexer.split(text, tokens, ";")
end

ddl.items, ddl.after = items_of, after

return ddl
