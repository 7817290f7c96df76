-- Keeps tables still while each reader begins its snapshot.
local Session = require "kdts.connectors.odbc.session"
local errors = require "kdts.base.errors"
local system = require("kdts.core").system

local snapshot = {}

-- Writers queue behind the first lock while the others are awaited.
local MAX_WAIT_S = 3

---@param holder kdts.OdbcSession
---@param sql_names string[]
---@return boolean in_time
local function lock_all(holder, sql_names)
  local deadline = system.now() + MAX_WAIT_S
  holder:execute(holder.dialect.begin_hold)
  for _, name in ipairs(sql_names) do
    if system.now() > deadline then
      return false
    end
    holder:execute { holder.dialect.lock:format(name) }
  end
  return true
end

---@param dialect kdts.OdbcDialect
---@param endpoint kdts.Endpoint
---@param sql_names string[]
---@return fun()? release raises if the locks were lost before it
function snapshot.hold_writes(dialect, endpoint, sql_names)
  local holder = Session.open(dialect, endpoint)
  local function release()
    local _ <close> = holder.connection
    holder:execute { "ROLLBACK" }
  end
  local ran, outcome = errors.try(lock_all, holder, sql_names)
  if ran and outcome then
    return release
  end
  errors.try(release)
  errors.check_interrupt()
end

return snapshot
