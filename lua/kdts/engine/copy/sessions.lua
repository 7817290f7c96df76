-- A server finishes a statement whose client has died. Where no checkpoint table orders the tries
-- at a chunk, a new one must wait for that before it looks at what the target holds.
local core = require "kdts.core"
local errors = require "kdts.base.errors"

local sessions = {}

-- The session of a cut connection may linger for much longer, but then it does nothing.
local IDLE_PATIENCE_S, POLL_S = 10, 0.05

local LISTS = {
  kaiwudb = "SHOW SESSIONS",
  postgresql = "SELECT application_name, CASE state WHEN 'active' THEN query ELSE '' END"
    .. " AS active_queries FROM pg_catalog.pg_stat_activity",
}

---@param target kdts.Target
---@param list_sql string
---@param label string
local function await_end(target, list_sql, label)
  local deadline = core.system.now() + IDLE_PATIENCE_S
  while true do
    local must_wait = false
    for _, session in ipairs(target:query(list_sql)) do
      must_wait = must_wait or session.application_name == label
        and ((session.active_queries or "") ~= "" or core.system.now() < deadline)
    end
    if not must_wait then
      return
    end
    core.system.sleep(POLL_S)
    errors.check_interrupt()
  end
end

---Names the target's session after the chunk, once those of earlier tries have ended.
---@param copy kdts.ChunkCopy
function sessions.take_over(copy)
  local list_sql = LISTS[copy.run.plan.target.scheme]
  if list_sql then
    local label = ("kdtslua %s %d/%d"):format(copy.run:lineage(), copy.table, copy.index)
    if copy.in_doubt then
      await_end(copy.target, list_sql, label)
    end
    copy.target:execute(("SET application_name = '%s'"):format(label))
  end
end

return sessions
