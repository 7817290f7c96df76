-- The sessions of a target that is a server. KaiwuDB shows a user who is no admin only their own.
local sessions = {}

local SERVERS = {
  kaiwudb = {
    -- SHOW SESSIONS would fail while the session's database is yet to be created.
    list = 'SELECT application_name, active_queries FROM "".kwdb_internal.cluster_sessions',
    longest_name = math.maxinteger,
  },
  postgresql = {
    -- A transaction would otherwise see the same list each time.
    refresh = "SELECT pg_catalog.pg_stat_clear_snapshot()::text",
    list = "SELECT application_name, CASE state WHEN 'active' THEN query ELSE '' END"
      .. " AS active_queries FROM pg_catalog.pg_stat_activity",
    longest_name = 63,
  },
}

---@param scheme string
---@return boolean
function sessions.exist_in(scheme)
  return SERVERS[scheme] ~= nil
end

---@param target kdts.Target
---@return integer bytes
function sessions.longest_name(target)
  ---@cast target kdts.SqlTarget
  return SERVERS[target.endpoint.scheme].longest_name
end

---A node that does not answer has one entry, with no name, for all its sessions.
---@class kdts.Session
---@field name string
---@field is_busy boolean
---@field lost_node? "ended"|"silent" a silent one may only be paused or cut off

---@param target kdts.Target
---@return kdts.Session[]
function sessions.list(target)
  ---@cast target kdts.SqlTarget
  local server, found = SERVERS[target.endpoint.scheme], {}
  if server.refresh then target:query(server.refresh) end
  for index, row in ipairs(target:query(server.list)) do
    local name, queries = row.application_name, row.active_queries or ""
    local lost = not name and queries:find "^%-%- "
      and (queries:find "connection refused" and "ended" or "silent") or nil
    found[index] = { name = name or "", is_busy = queries ~= "" and not lost, lost_node = lost }
  end
  return found
end

---It writes nothing, so it needs no gate.
---@param target kdts.Target
---@param name string
function sessions.rename(target, name)
  ---@cast target kdts.SqlTarget
  target:query("SET application_name = " .. target.dialect.quote_text(name))
end

return sessions
