-- Statements that both engines share: databases, users, grants, comments, RENAME and DROP.
local catalog = require "spec.support.kaiwudb_mock.catalog"
local fault = require "spec.support.kaiwudb_mock.fault"
local storage = require "spec.support.kaiwudb_mock.storage"
local timeseries_ddl = require "spec.support.kaiwudb_mock.timeseries.ddl"

local admin = {}

function admin.create_database(session, cursor)
  catalog.require_admin(session, "CREATE DATABASE")
  local timeseries = cursor:peek(-2) == "ts"
  local optional = cursor:accept("if not exists")
  local database = { name = cursor:name(), relations = {}, grants = {}, lifetime_s = 0 }
  if timeseries then
    timeseries_ddl.read_database(cursor, database)
  end
  cursor:finish()
  if catalog.databases[database.name] then
    fault.unless(optional, "42P04", 'database "%s" already exists', database.name)
  else
    session.storage:run("CREATE SCHEMA " .. storage.name(database.name))
    catalog.databases[database.name] = database
  end
end

function admin.drop_database(session, cursor)
  local optional, name = cursor:accept("if exists"), cursor:name()
  cursor:accept("cascade")
  cursor:finish()
  if catalog.databases[name] or not optional then
    catalog.require_privilege(session, catalog.database(name), "drop")
    catalog.drop(session, ("DROP SCHEMA %s CASCADE"):format(storage.name(name)))
    catalog.databases[name] = nil
  end
end

function admin.drop_relation(session, cursor)
  local kind, optional, names = cursor:peek(-1), cursor:accept("if exists"), {}
  repeat
    local path = cursor:path()
    if catalog.find(session, path) or not optional then
      local relation = catalog.relation(session, path, "drop")
      names[#names + 1] = relation.timeseries and relation.rows .. ", " .. relation.series
        or relation.stored
      names.cascade = relation.timeseries -- to the view that joins those two
    end
  until not cursor:accept(",")
  local behaviour = (cursor:accept("cascade") or names.cascade) and "CASCADE" or ""
  cursor:finish()
  if names[1] then
    catalog.drop(session, ("DROP %s %s %s"):format(kind, table.concat(names, ", "), behaviour))
  end
end

local function refuse_if_viewed(session, relation)
  local text = [[SELECT ev_class FROM pg_depend JOIN pg_rewrite r ON r.oid = objid
    WHERE classid = 'pg_rewrite'::regclass AND refobjid = %d AND ev_class <> refobjid]]
  local row = session.storage:run(text:format(relation.oid)).rows[1]
  if row then
    local message = 'cannot rename relation "%s" because view "%s" depends on it'
    fault.raise("2BP01", message, relation.name, catalog.by_oid[tonumber(row[1])].name)
  end
end

-- Keys, indexes and sequences keep their names, and foreign keys follow the table.
function admin.rename_table(session, cursor)
  if session.storage.status ~= "I" then
    -- KaiwuDB allows it, but frees the old name only at COMMIT, so no swap fits in one.
    fault.unmodelled("RENAME inside a transaction")
  end
  local optional, path = cursor:accept("if exists"), cursor:path()
  cursor:expect("rename to")
  local database, name = catalog.locate(session, cursor:path())
  cursor:finish()
  if optional and not catalog.find(session, path) then
    return
  end
  local relation = catalog.relation(session, path, "drop")
  fault.unless(relation.kind ~= "SEQUENCE", "42809", '"%s" is not a table or view', relation.name)
  if relation.timeseries then
    timeseries_ddl.check_table_name(name)
  end
  refuse_if_viewed(session, relation)
  if database ~= relation.database then
    fault.unmodelled("moving a table to another database")
  end
  catalog.require_privilege(session, database, "create")
  if name ~= relation.name then
    catalog.rename(session, relation, name)
  end
end

function admin.create_user(session, cursor)
  catalog.require_admin(session, "CREATE USER")
  local optional, name = cursor:accept("if not exists"), cursor:name()
  cursor:finish()
  fault.unless(optional or not catalog.users[name], "42710", "a user named %s already exists", name)
  catalog.users[name] = catalog.users[name] or { name = name }
end

local function known_user(name)
  return fault.unless(catalog.users[name], "42704", "user or role %s does not exist", name)
end

function admin.drop_user(session, cursor)
  catalog.require_admin(session, "DROP USER")
  local optional, name = cursor:accept("if exists"), cursor:name()
  local user = optional and catalog.users[name] or not optional and known_user(name)
  catalog.users[name] = nil
  return { tag = user and "DROP USER 1" or "DROP USER 0" }
end

function admin.grant(session, cursor)
  catalog.require_admin(session, "GRANT")
  if cursor:accept("admin to") then
    known_user(cursor:name()).admin = true
    return
  end
  local held = {}
  repeat
    held[cursor:take()] = true
  until not cursor:accept(",")
  cursor:expect("on")
  cursor:accept("table")
  local subject = cursor:accept("database") and catalog.database(cursor:name())
    or catalog.relation(session, cursor:path())
  cursor:expect("to")
  local name = known_user(cursor:name()).name
  cursor:finish()
  subject.grants[name] = setmetatable(held, { __index = subject.grants[name] })
end

local function set_comment(cursor, subject)
  cursor:expect("is")
  subject.comment = not cursor:accept("null") and cursor:text() or nil
  cursor:finish()
end

function admin.comment_on_table(session, cursor)
  set_comment(cursor, catalog.relation(session, cursor:path(), "create"))
end

function admin.comment_on_column(session, cursor)
  local path = cursor:path()
  local name = table.remove(path)
  set_comment(cursor, catalog.column(catalog.relation(session, path, "create"), name))
end

return admin
