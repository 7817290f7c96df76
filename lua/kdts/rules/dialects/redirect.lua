-- Points SQL that names a replaced table at the table that is loaded beside it. Left as it is, a
-- pre_sql such as "DELETE FROM t" would empty the old table before the new one is verified.
local data = require "kdts.base.data"
local lexer = require "kdts.rules.sql_lexer"
local sql = require "kdts.rules.dialects.sql"

local BEFORE_TABLE = data.set {
  "TABLE", "INTO", "FROM", "UPDATE", "TRUNCATE", "JOIN", "REFERENCES", "USING", "ANALYZE", "COPY",
}
local BETWEEN = data.set { "IF", "NOT", "EXISTS", "ONLY" }
-- In other statements ON starts a condition, and a comma a column.
local ON_A_TABLE = data.set { "CREATE", "GRANT", "REVOKE" }
local OF_TABLES = data.set { "TRUNCATE", "DROP", "ANALYZE", "LOCK" }

---@param token? table
---@return boolean
local function is_name(token)
  return token ~= nil and (token.kind == "word" or token.kind == "name")
end

---@param token? table
---@return string? keyword or symbol
local function spelling(token)
  return token and (token.kind == "word" or token.kind == "symbol") and token.value:upper() or nil
end

---@param tokens table[]
---@return table[] tokens that name a table
local function tables_in(tokens)
  local found, verb, expects_table, at = {}, nil, false, 1
  while tokens[at] do
    local first, word = at, spelling(tokens[at])
    while is_name(tokens[at]) and spelling(tokens[at + 1]) == "." and is_name(tokens[at + 2]) do
      at = at + 2
    end
    verb = word ~= ";" and (verb or word) or nil
    if BEFORE_TABLE[word] or word == "ON" and ON_A_TABLE[verb] or word == "," and OF_TABLES[verb]
    then
      expects_table = true
    elseif not BETWEEN[word] then
      -- Elsewhere, a table comes before the dot of its column.
      found[#found + 1] = expects_table and tokens[at] or at > first and tokens[at - 2] or nil
      expects_table = false
    end
    at = at + 1
  end
  return found
end

---@param statement string
---@param plans kdts.TablePlan[]
---@param ignores_case? boolean even in quotes
---@return string
return function(statement, plans, ignores_case)
  local staging, parts, done = {}, {}, 0
  for _, plan in ipairs(plans) do
    staging[ignores_case and plan.name:lower() or plan.name] = plan.staging
  end
  for _, token in ipairs(next(staging) and tables_in(lexer.tokens(statement) or {}) or {}) do
    local name = is_name(token)
      and staging[(ignores_case or token.kind == "word") and token.value:lower() or token.value]
    if name then
      parts[#parts + 1] = statement:sub(done + 1, token.first - 1) .. sql.quote_name(name)
      done = token.last
    end
  end
  return table.concat(parts) .. statement:sub(done + 1)
end
