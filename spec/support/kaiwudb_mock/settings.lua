-- Session and cluster settings.
local catalog = require "spec.support.kaiwudb_mock.catalog"
local fault = require "spec.support.kaiwudb_mock.fault"
local sql = require "spec.support.kaiwudb_mock.sql"
local storage = require "spec.support.kaiwudb_mock.storage"
local timeseries = require "spec.support.kaiwudb_mock.timeseries.tables"

local settings = {}

settings.VERSION = "KaiwuDB V3.2.1 (mock)"
settings.open_sessions = {}

-- The default, then the values that are modelled, unless all are.
local SESSION = {
  application_name = { "" },
  client_encoding = { "UTF8", sql.set "utf8 utf-8" },
  database = { "defaultdb" },
  datestyle = { "ISO, MDY", { iso = true, ["iso, mdy"] = true } },
  default_transaction_read_only = { "off", sql.set "on off" },
  extra_float_digits = { "0", sql.set "0 1 2 3" },
  intervalstyle = { "postgres", sql.set "postgres" },
  standard_conforming_strings = { "on", sql.set "on" },
  statement_timeout = { "0", sql.set "0 1s" },
  timezone = { "UTC", sql.set "utc" },
  ts_ignore_batcherror = { "off", sql.set "on off" },
  tsinsert_direct = { "on", sql.set "on off" },
}

local CLUSTER = {
  ["server.tsinsert_direct.enabled"] = { "on", sql.set "on off", type = "bool" },
  ["sql.auto_limit.quantity"] = { "0", type = "int8" },
  ["ts.dedup.rule"] = { "override", sql.set "override merge discard keep.experimental" },
  ["ts.wal.wal_level"] = { "2", sql.set "0 1 2", type = "int8" },
}

local SWITCHES = { ["true"] = "on", ["false"] = "off" }

local function read_name(cursor, known)
  local name = cursor:accept("time zone") and "timezone" or table.concat(cursor:path(), ".")
  return name, known[name] or fault.unmodelled("the setting " .. name)
end

local function read_value(cursor, name, setting)
  local _ = name == "timezone" and cursor:peek(1) == "" or cursor:accept("to") or cursor:expect("=")
  local token = cursor:take()
  cursor:finish()
  local value = token == "default" and setting[1] or sql.text(token) or sql.name(token) or token
  value = SWITCHES[value] or value
  if setting[2] and not setting[2][value:lower()] then
    fault.unmodelled(("%s = %s"):format(name, value))
  end
  return value
end

local function follow_database(session)
  local schema = storage.name(session.settings.database)
  session.storage:run(("SET search_path = %s, kwdb_internal"):format(schema))
end

-- Returns the parameters that the server announces.
function settings.begin_session(session, startup)
  session.settings, settings.open_sessions[session] = {}, true
  for name, setting in pairs(SESSION) do
    session.settings[name] = startup[name] or setting[1]
  end
  follow_database(session)
  return {
    server_version = "9.5.0",
    kwdb_version = settings.VERSION,
    server_encoding = "UTF8",
    client_encoding = "UTF8",
    DateStyle = "ISO, MDY",
    IntervalStyle = "postgres",
    TimeZone = "",
    integer_datetimes = "on",
    standard_conforming_strings = "on",
    is_superuser = session.user.admin and "on" or "off",
    session_authorization = session.user.name,
    application_name = session.settings.application_name,
  }
end

function settings.set(session, cursor)
  cursor:accept("session")
  local name, setting = read_name(cursor, SESSION)
  session.settings[name] = read_value(cursor, name, setting)
  follow_database(session)
end

function settings.cluster(name) return catalog.cluster_settings[name] or CLUSTER[name][1] end

function settings.set_cluster(session, cursor)
  catalog.require_admin(session, "SET CLUSTER SETTING")
  local name, setting = read_name(cursor, CLUSTER)
  catalog.cluster_settings[name] = read_value(cursor, name, setting)
  if name == "ts.dedup.rule" then
    timeseries.apply_dedup_rule(session, settings.cluster(name))
  end
end

function settings.reset_cluster(session, cursor)
  catalog.require_admin(session, "SET CLUSTER SETTING")
  catalog.cluster_settings[read_name(cursor, CLUSTER)] = nil
  return { tag = "SET CLUSTER SETTING" }
end

-- The name, type and value of the setting in a SHOW statement.
function settings.show(session, cursor)
  if cursor:accept("cluster setting") then
    catalog.require_admin(session, "SHOW CLUSTER SETTING")
    local name, setting = read_name(cursor, CLUSTER)
    return name, setting.type or "text", settings.cluster(name)
  end
  local name = read_name(cursor, SESSION)
  return name, "text", session.settings[name]
end

return settings
