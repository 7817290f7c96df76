-- Posted SQL runs on a rehearsal target with the server's own login. So it is written afresh from
-- its tokens, and may call only functions that touch nothing.
local data = require "kdts.base.data"
local sql = require "kdts.rules.dialects.sql"

local MAY_PRECEDE_BRACKETS = data.set {
  "ABS", "ALL", "AND", "AS", "AVG", "BETWEEN", "BY", "CAST", "CHAR_LENGTH", "COALESCE", "COUNT",
  "DECIMAL", "DISTINCT", "ELSE", "EXISTS", "FROM", "HAVING", "IN", "JOIN", "LENGTH", "LOWER", "MAX",
  "MIN", "NOT", "NULLIF", "ON", "OR", "ROUND", "SELECT", "SUM", "THEN", "UNION", "UPPER", "VARCHAR",
  "WHEN", "WHERE",
}

---@param left table?
---@param right table
---@return boolean whether the two are parts of one operator, number or path
local function are_joined(left, right)
  return not left or left.mark == "." or right.mark == "."
    or (left.mark or ""):find "[<>!|:]" ~= nil and (right.mark or ""):find "[=>|:]" ~= nil
end

---@param tokens table[]
---@return string? text nil if it is not plain
local function plain_sql(tokens)
  local parts = {}
  for index, token in ipairs(tokens) do
    local before = tokens[index - 1]
    local part
    if token.group then
      local is_call = before and before.name and not MAY_PRECEDE_BRACKETS[before.word]
      local inside = not is_call and plain_sql(token.group)
      part = inside and "(" .. inside .. ")"
    else
      part = token.is_number and token.name
        or token.word and token.name:match "^[%w_\128-\255]+$"
        or not token.word and token.name and sql.quote_name(token.name)
        or token.text and sql.quote_text(token.text)
        or token.mark and token.mark:match "^[-+*/%%<>=!|:.,]$"
    end
    if not part then return nil end
    parts[index] = are_joined(before, token) and part or " " .. part
  end
  return table.concat(parts)
end

return plain_sql
