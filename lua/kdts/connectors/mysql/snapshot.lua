-- One state of the database, for one reader or for several.
local Session = require "kdts.connectors.mysql.session"
local errors = require "kdts.base.errors"
local syntax = require "kdts.connectors.mysql.syntax"

local snapshot = {}

-- Writers queue behind a lock while it is awaited, and while it is held.
local MAX_WAIT_S = 2
local MAX_HOLD_S = 10

---@param session kdts.MysqlSession
function snapshot.begin(session)
  session:execute "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"
end

---@class kdts.MysqlEngines
---@field by_table table<string, "with"|"without"> snapshots, for each stored table of the database
---@field some_without boolean

---MyISAM, Aria, MEMORY and others show each statement the present, even inside a snapshot.
---@param session kdts.MysqlSession
---@return kdts.MysqlEngines
function snapshot.engines(session)
  local engines = { by_table = {}, some_without = false }
  for _, row in ipairs(session:query("SELECT TABLE_NAME, ENGINE FROM information_schema.TABLES"
    .. " WHERE ENGINE IS NOT NULL AND TABLE_TYPE <> 'SEQUENCE' AND TABLE_SCHEMA = "
    .. syntax.quote_text(session.database))) do
    engines.by_table[row[1]] = row[2] == "InnoDB" and "with" or "without"
    engines.some_without = engines.some_without or row[2] ~= "InnoDB"
  end
  return engines
end

---LOCK TABLES stops writes to these tables only, and unlike FLUSH TABLES WITH READ LOCK it does not
---wait for long reads. It has its own connection, since starting a transaction would release it.
---@param endpoint kdts.Endpoint
---@param names string[]
---@return fun()? release raises if the lock was lost before it
function snapshot.hold_writes(endpoint, names)
  local holder ---@type kdts.MysqlSession?
  local held, err = errors.try(function()
    -- The server's limit is for each table; the connection's deadline is for them all.
    holder = Session.open(endpoint, MAX_WAIT_S + 1)
    holder:execute(("SET lock_wait_timeout = %d, wait_timeout = %d"):format(MAX_WAIT_S, MAX_HOLD_S))
    holder:execute("LOCK TABLES " .. syntax.list(names, function(name)
      return syntax.quote_name(name) .. " READ"
    end))
  end)
  if held and holder then
    return function()
      local connection <close> = holder.connection
      errors.check("source", connection:execute "UNLOCK TABLES")
    end
  end
  if holder then
    holder:close()
  end
  if err.kind == "interrupted" then
    error(err, 0)
  end
end

---Whether a change to the data must move the binary log: it is not filtered, and it also records
---what comes from other servers.
---@param session kdts.MysqlSession
---@return boolean
local function logs_every_change(session)
  local rows, err = session.connection:query "SHOW MASTER STATUS"
  if err and err.kind ~= "failed" then
    errors.check("source", rows, err)
  end
  local log = rows and rows[1]
  if not log or log.Binlog_Do_DB ~= "" or log.Binlog_Ignore_DB ~= "" then
    return false
  end
  local settings = session:show("SHOW VARIABLES WHERE Variable_name IN"
    .. " ('log_slave_updates', 'gtid_slave_pos', 'wsrep_on')")
  return settings.log_slave_updates == "ON"
    or settings.gtid_slave_pos == "" and settings.wsrep_on ~= "ON"
end

---MariaDB ties a snapshot to a place in its binary log. MySQL does not: its GTID set moves a moment
---after a commit becomes visible, so it proves nothing.
---@param session kdts.MysqlSession
---@return string?
function snapshot.position(session)
  if not session.is_mariadb then
    return nil
  end
  local status = session:show "SHOW STATUS LIKE 'binlog_snapshot_%'"
  if (status.binlog_snapshot_file or "") == "" or not logs_every_change(session) then
    return nil
  end
  local server_id = session:query("SELECT @@server_id")[1][1]
  return ("%d:%s:%s"):format(server_id, status.binlog_snapshot_file,
    status.binlog_snapshot_position)
end

return snapshot
