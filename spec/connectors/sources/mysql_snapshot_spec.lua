local core = require "kdts.core"
local databases = require "spec.support.databases"
local support = require "spec.connectors.sources.support"

local TABLE = "CREATE TABLE t (n INT PRIMARY KEY); INSERT INTO t VALUES (1)"

local function connect_application(database)
  return assert(core.connect("mysql", { host = database.host, port = database.port,
    user = database.user, database = database.name, tls = "prefer" }))
end

support.on_each_server(describe, pending, "snapshots", function(new_database)
  local database, source, application

  before_each(function()
    database = new_database()
    database:run(TABLE)
    source, application = support.open(database), connect_application(database)
  end)

  after_each(function()
    source:close()
    application:close()
  end)

  it("are the same for readers that begin while writes are held", function()
    local worker <close> = support.open(database)
    local release = assert(source:hold_writes())
    source:begin_snapshot()
    assert(application:execute "SET lock_wait_timeout = 1")
    assert.equal("1205", select(2, application:execute "INSERT INTO t VALUES (2)").code)
    worker:begin_snapshot()
    release()
    assert(application:execute "INSERT INTO t VALUES (3)")
    assert.same({ { "1" } }, (support.rows(source, "t")))
    assert.same({ { "1" } }, (support.rows(worker, "t")))
  end)

  it("cannot hold writes without the privilege", function()
    local reader <close> = support.open(database:as_new_user "pw")
    assert.is_nil(reader:hold_writes())
    local locker <close> = support.open(database:as_new_user("pw", "SELECT, LOCK TABLES"))
    assert(locker:hold_writes { "t" })()
  end)

  it("gives up the hold behind an open transaction, and leaves writers free", function()
    assert(application:execute "BEGIN")
    assert(application:execute "INSERT INTO t VALUES (2)")
    assert.is_nil(source:hold_writes())
    database:run "SET lock_wait_timeout = 1; INSERT INTO t VALUES (3)"
  end)

  it("have no position without a binary log", function()
    source:begin_snapshot()
    assert.is_nil(source:snapshot_position())
  end)
end)

describe("a snapshot's position on MariaDB", function()
  it("is equal only while nothing was committed between", function()
    local database = databases.mysql()
    finally(support.restart_with(database, "--log-bin=log"))
    database:run(TABLE)
    local first <close> = support.open(database)
    local second <close> = support.open(database)
    assert.is_nil(first:snapshot_position())
    first:begin_snapshot()
    second:begin_snapshot()
    database:run "INSERT INTO t VALUES (2)"
    assert.equal(assert(first:snapshot_position()), second:snapshot_position())
    second:begin_snapshot()
    assert.are_not.equal(first:snapshot_position(), second:snapshot_position())
  end)
end)
