-- Hands each statement to the part that models it.
local admin = require "spec.support.kaiwudb_mock.admin"
local catalog = require "spec.support.kaiwudb_mock.catalog"
local copy = require "spec.support.kaiwudb_mock.relational.copy"
local fault = require "spec.support.kaiwudb_mock.fault"
local import = require "spec.support.kaiwudb_mock.relational.import"
local query = require "spec.support.kaiwudb_mock.query"
local relational_ddl = require "spec.support.kaiwudb_mock.relational.ddl"
local relational_write = require "spec.support.kaiwudb_mock.relational.write"
local settings = require "spec.support.kaiwudb_mock.settings"
local show = require "spec.support.kaiwudb_mock.show"
local sql = require "spec.support.kaiwudb_mock.sql"
local timeseries_change = require "spec.support.kaiwudb_mock.timeseries.change"
local timeseries_ddl = require "spec.support.kaiwudb_mock.timeseries.ddl"
local timeseries_insert = require "spec.support.kaiwudb_mock.timeseries.insert"

local statements = {}

local ENDS_FAILURE = sql.set "commit rollback"

local function control_transaction(session, cursor)
  return session.storage:run(table.concat(cursor.tokens, " "))
end

-- The mock keeps no history, so it reads from the present moment on.
local function begin_in_the_past(session)
  return session.storage:run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
end

local function deallocate(session, cursor)
  if cursor:accept("all") then
    session.prepared = {}
  else
    session.prepared[cursor:name()] = nil
  end
end

local function write(privilege, relational, timeseries)
  return function(session, cursor)
    local relation = catalog.relation(session, cursor:path(), privilege)
    return (relation.timeseries and timeseries or relational)(session, cursor, relation)
  end
end

local function refuse_copy()
  local message = "copy table is not supported in timeseries table"
  fault.raise("0A000", message)
end

local function create_table(session, cursor)
  local relation = catalog.draft(session, cursor, "BASE TABLE")
  if not relation then
    return
  end
  local ahead = sql.cursor(cursor.tokens)
  ahead.at = cursor.at
  ahead:up_to({ tags = true })
  local timeseries, database = ahead:accept("tags"), relation.database
  if timeseries ~= (database.timeseries or false) then
    local engines = timeseries and "timeseries table in relational"
      or "relational table in timeseries"
    fault.raise("42809", 'can not create %s database "%s"', engines, database.name)
  end
  (timeseries and timeseries_ddl or relational_ddl).create_table(session, cursor, relation)
end

local function ddl(run)
  return function(session, cursor)
    if session.storage.status ~= "I" then
      local database = catalog.databases[session.settings.database]
      for _, token in ipairs(cursor.tokens) do
        database = catalog.databases[sql.name(token)] or database
      end
      local message = "TS DDL statement is not supported in explicit transaction"
      fault.unless(not (database and database.timeseries), "0A000", message)
      fault.unmodelled("DDL inside a transaction")
    end
    return run(session, cursor)
  end
end

local function alter_table(session, cursor)
  local ahead = sql.cursor(cursor.tokens)
  ahead:up_to({ rename = true })
  if ahead:accept("rename to") then
    admin.rename_table(session, cursor)
    return { tag = "RENAME TABLE" }
  end
  ahead = sql.cursor(cursor.tokens)
  ahead.at = cursor.at
  local relation = not ahead:accept("if exists") and catalog.find(session, ahead:path())
  local engine = relation and relation.timeseries and timeseries_ddl or relational_ddl
  return ddl(engine.alter_table)(session, cursor)
end

-- The opening words, their handler, and the command tag if it is not those words.
local HANDLERS = {
  { "insert into", write("insert", relational_write.insert, timeseries_insert) },
  { "upsert into", write("insert", relational_write.insert, timeseries_insert) },
  { "update", write("update", relational_write.change, timeseries_change.update) },
  { "delete from", write("delete", relational_write.change, timeseries_change.delete) },
  { "copy", write("insert", copy, refuse_copy) },
  { "import into", import.into },
  { "import table create using", import.table },
  { "select", query.select },
  { "with", query.select },
  { "show", show.run },
  { "begin as of system time", begin_in_the_past },
  { "begin", control_transaction },
  { "commit", control_transaction },
  { "rollback", control_transaction },
  { "savepoint", control_transaction },
  { "release", control_transaction },
  { "deallocate", deallocate },
  { "set cluster setting", settings.set_cluster },
  { "reset cluster setting", settings.reset_cluster },
  { "set", settings.set },
  { "create database", ddl(admin.create_database) },
  { "create ts database", ddl(admin.create_database) },
  { "drop database", ddl(admin.drop_database) },
  { "create user", ddl(admin.create_user) },
  { "drop user", ddl(admin.drop_user) },
  { "grant", ddl(admin.grant) },
  { "comment on table", ddl(admin.comment_on_table) },
  { "comment on column", ddl(admin.comment_on_column) },
  { "drop table", ddl(admin.drop_relation) },
  { "drop view", ddl(admin.drop_relation) },
  { "drop sequence", ddl(admin.drop_relation) },
  { "create table", ddl(create_table) },
  { "alter table", alter_table },
  { "create index", ddl(relational_ddl.create_index) },
  { "create unique index", ddl(relational_ddl.create_index), "CREATE INDEX" },
  { "create inverted index", ddl(relational_ddl.create_index), "CREATE INDEX" },
  { "create sequence", ddl(relational_ddl.create_sequence) },
  { "alter sequence", ddl(relational_ddl.alter_sequence) },
  { "create view", ddl(relational_ddl.create_view) },
  { "truncate", ddl(relational_ddl.truncate) },
}

-- Returns { tag, columns?, rows? }, with values as storage spells them.
function statements.run(session, cursor)
  if session.storage.status == "E" and not ENDS_FAILURE[cursor:peek()] then
    local message =
      "current transaction is aborted, commands ignored until end of transaction block"
    fault.raise("25P02", message)
  end
  for _, handler in ipairs(HANDLERS) do
    local words, run, tag = table.unpack(handler)
    if cursor:accept(words) then
      return run(session, cursor) or { tag = tag or words:upper() }
    end
  end
  fault.unmodelled(("the statement %s %s"):format(cursor:peek(), cursor:peek(1)))
end

return statements
