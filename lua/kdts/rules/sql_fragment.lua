-- A user's SQL expression, fenced so that it cannot reach into the statement around it.
local errors = require "kdts.base.errors"
local lpeg = require "lpeg"

local P, S, Cp = lpeg.P, lpeg.S, lpeg.Cp

local fragment = {}

---@param mark string
---@param backslash_escapes? boolean
---@return userdata pattern of a quoted string or name; a doubled mark reads as two of them
function fragment.quoted(mark, backslash_escapes)
  local plain = 1 - P(mark)
  return mark * (backslash_escapes and "\\" * P(1) + plain or plain) ^ 0 * mark
end

fragment.LINE_COMMENT = "--" * (1 - P "\n") ^ 0
fragment.BLOCK_COMMENT = "/*" * (1 - P "*/") ^ 0 * "*/"

local MARK = S "();'\"`" + "/*"

---@param sql string
---@param opaque userdata
---@return string?
local function find_fault(sql, opaque)
  local next_mark = (opaque + fragment.BLOCK_COMMENT + (1 - MARK)) ^ 0 * lpeg.C(MARK) * Cp()
  local depth = 0
  local mark, position = next_mark:match(sql)
  while mark do
    if mark == ";" then
      return "has a ; but must be one expression"
    elseif mark ~= "(" and mark ~= ")" then
      return ("has a %s that is not closed"):format(mark)
    end
    depth = depth + (mark == "(" and 1 or -1)
    if depth < 0 then
      return "has a ) that closes nothing"
    end
    mark, position = next_mark:match(sql, position)
  end
  return depth > 0 and "has a ( that is not closed" or nil
end

---The line break ends a trailing comment, and the parentheses hold an OR.
---@param sql string
---@param opaque userdata pattern of the dialect's strings, quoted names and line comments
---@param side? "target" default: the source
---@return string
function fragment.enclose(sql, opaque, side)
  local fault = find_fault(sql, opaque)
  if fault then
    local message = ("the SQL `%s` %s"):format(sql, fault)
    error(errors.new { kind = "usage", side = side or "source", message = message }, 0)
  end
  return "(" .. sql .. "\n)"
end

return fragment
