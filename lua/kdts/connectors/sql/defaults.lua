-- Column defaults, from the SQL that PostgreSQL, KaiwuDB and SQLite keep of them.
local lpeg = require "lpeg"
local syntax = require "kdts.connectors.sql.syntax"

local C, P, R, S = lpeg.C, lpeg.P, lpeg.R, lpeg.S

-- A cast with a width or a precision might change the value.
local CAST = "::" * P ":" ^ -1 * (1 - S "()':|+") ^ 1
local INTEGER = C(P "-" ^ -1 * R "09" ^ 1)
local NUMBER = C(P "-" ^ -1 * (R "09" + ".") ^ 1 * (S "eE" * S "+-" ^ -1 * R "09" ^ 1) ^ -1)
local ESCAPED = "e'" * lpeg.Cs((P "\\" / "" * S "'\\" + (1 - S "'\\")) ^ 0) * "'"
local HEX = S "xX" * syntax.TEXT / function(digits) return "\\x" .. digits:lower() end
local BOOLEAN = C(syntax.keyword "true" + syntax.keyword "false") / string.lower
local CONSTANT = (syntax.TEXT + ESCAPED + "(" * INTEGER * ")" + INTEGER) * CAST ^ -1 * -1
  + (NUMBER + BOOLEAN + HEX) * -1

local NULL = syntax.keyword "null" * (CAST * P(1) ^ 0) ^ -1 * -1
local CLOCK = P(false)
for _, word in ipairs { "now", "current_timestamp", "current_date", "localtimestamp" } do
  CLOCK = CLOCK + syntax.keyword(word)
end
local NOW = C(CLOCK) * P "()" ^ -1 * (":::" * syntax.WORD) ^ -1 * -1

---@param original? string
---@param type kdts.Type
---@return kdts.Default?
return function(original, type)
  if not original or NULL:match(original) then
    return nil
  end
  local clock = NOW:match(original)
  if clock then
    local keeps_meaning = clock:lower() ~= "current_date" or type.kind == "date"
    return { original = original, now = keeps_meaning or nil }
  end
  return { original = original, value = CONSTANT:match(original) }
end
