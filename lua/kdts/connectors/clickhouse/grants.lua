-- What grants keep from this user, as far as the server will say.
local errors = require "kdts.base.errors"
local syntax = require "kdts.connectors.clickhouse.syntax"

local grants = {}

-- A server before 24.12 has no CHECK GRANT.
local SYNTAX_ERROR = "62"

---@param session kdts.ClickhouseSession
---@param object string
---@param part "tables"|"columns"
---@return kdts.Hidden?
local function ungranted(session, object, part)
  local grant = "GRANT SELECT ON " .. object
  local ok, answer = errors.try(session.ask, session, "CHECK " .. grant)
  if not ok and answer.code ~= SYNTAX_ERROR then error(answer, 0) end
  return ok and answer:find "^0" and {
    part = part,
    reason = "this user may not read all of " .. object,
    fix = ("%s TO %s"):format(grant, syntax.quote_name(session.request.user)),
  } or nil
end

---@param session kdts.ClickhouseSession
---@return kdts.Hidden?
function grants.hidden_tables(session)
  return ungranted(session, syntax.quote_name(session.database) .. ".*", "tables")
end

---@param session kdts.ClickhouseSession
---@param tables kdts.SourceTable[] each is given its `hidden`
function grants.mark_hidden(session, tables)
  local is_limited = grants.hidden_tables(session)
  for _, each in ipairs(tables) do
    each.hidden = { is_limited and ungranted(session, syntax.quote_name(each.name), "columns") }
  end
end

return grants
