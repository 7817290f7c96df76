local command = require "spec.support.command"
local core = require "kdts.core"
local databases = require "spec.support.databases"
local scratch = require "spec.support.scratch"
local sources = require "kdts.connectors.sources"
local support = require "spec.connectors.sources.support"
local url = require "kdts.base.url"
local uv = require "luv"

local function open_with_timeout(database, seconds)
  local endpoint = url.parse(database.url)
  endpoint.params.timeout = tostring(seconds)
  return sources.open(endpoint)
end

local function drain(cursor, batch)
  local rows = 0
  while cursor:read(batch) do
    rows = rows + #batch
  end
  return rows
end

describe("sources.open", function()
  it("names a scheme that has no reader", function()
    local err = support.failure(sources.open, { scheme = "abacus", params = {} })
    assert.equal("usage", err.kind)
    assert.matches("no built%-in reader for abacus", err.message)
  end)
end)

support.on_each_server(describe, pending, "a connection", function(new_database, is_mariadb)
  local database

  lazy_setup(function()
    database = new_database()
    database:run [[CREATE TABLE t (n INT PRIMARY KEY);
      INSERT INTO t WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 400)
      SELECT n FROM s]]
  end)

  local function slow(source, seconds)
    return support.selection(source, "t",
      { where = "n = 1", fields = { { sql = ("SLEEP(%s)"):format(seconds) } } })
  end

  ---200 MB, which no socket buffer holds.
  local function start_wide_read(source)
    return source:read(support.selection(source, "t",
      { fields = { { sql = "REPEAT('x', 524288 + n)" } } }))
  end

  it("tells a wrong password from a server that is not there", function()
    local endpoint = url.parse(database:as_new_user("right").url)
    url.set_password(endpoint, "wrong")
    local err = support.failure(sources.open, endpoint)
    assert.same({ "failed", "1045", "source" }, { err.kind, err.code, err.side })
    assert.matches("KDTSLUA_SOURCE_PASSWORD", err.hint)
    endpoint.port = require("spec.support.servers.daemon").free_port()
    assert.equal("connection", support.failure(sources.open, endpoint).kind)
  end)

  it("overrides the server's limits and modes", function()
    local time_limit = is_mariadb and "max_statement_time = 0.2" or "max_execution_time = 200"
    local limits = time_limit .. ", GLOBAL sql_select_limit = 1, GLOBAL max_join_size = 9,"
      .. " GLOBAL sql_mode = 'NO_BACKSLASH_ESCAPES'"
    database:run("SET GLOBAL " .. limits)
    finally(function() database:run("SET GLOBAL " .. limits:gsub("= [^,]+", "= DEFAULT")) end)
    local source <close> = support.open(database)
    assert.equal(400, #support.rows(source, "t", { where = [[n > 0 AND 'it\'s' <> '']] }))
    assert.same({ { "0" } }, (support.read(source, slow(source, 0.3))))
  end)

  it("cannot write", function()
    local source <close> = support.open(database)
    assert.equal("1792", select(2, source.session.connection:execute "DELETE FROM t").code)
  end)

  it("streams wide rows in bounded memory", function()
    local source <close> = support.open(database)
    local cursor, batch = start_wide_read(source), core.batch(1, 1000, 1 << 20)
    local before = uv.resident_set_memory()
    assert.is_true(cursor:read(batch))
    assert.equal(2, #batch)
    assert.is_true(uv.resident_set_memory() - before < 16 << 20)
    assert.equal(398, drain(cursor, batch))
  end)

  for _, what in ipairs { "CONNECTION", "QUERY" } do
    it("R02: never takes KILL " .. what .. " for the end of the rows", function()
      local source <close> = support.open(database)
      local id = source.session:query("SELECT CONNECTION_ID()")[1][1]
      local cursor, batch = start_wide_read(source), core.batch(1, 1)
      assert.is_true(cursor:read(batch))
      database:run(("KILL %s %d"):format(what, id))
      assert.equal("connection", support.failure(drain, cursor, batch).kind)
      assert.is_table(support.failure(drain, cursor, batch))
    end)
  end

  it("R02: gives up on a server that falls silent", function()
    local source <close> = open_with_timeout(database, 1)
    local cursor = start_wide_read(source)
    database.server.process:kill "sigstop"
    finally(function() database.server.process:kill "sigcont" end)
    local err = support.failure(drain, cursor, core.batch(1, 1))
    assert.same({ "connection", "the server has not answered for 1 s" }, { err.kind, err.message })
  end)

  it("waits for a server that is slow but at work", function()
    local source <close> = open_with_timeout(database:as_new_user "pw", 2)
    assert.same({ { "0" } }, (support.read(source, slow(source, 2.4))))
  end)

  it("notices Ctrl-C while it waits", function()
    local source <close> = support.open(database)
    local selection, trapped = slow(source, 20), core.process.trap_interrupts(true)
    finally(function() core.process.trap_interrupts(trapped) end)
    local sender = command.spawn { "sh", "-c", ("sleep 0.3; kill -INT %d"):format(uv.os_getpid()) }
    local started = core.system.now()
    assert.equal("interrupted", support.failure(support.read, source, selection).kind)
    assert.is_true(core.system.now() - started < 10)
    sender:wait()
  end)

  it("starts another read after one that was left unfinished", function()
    local source <close> = support.open(database)
    local selection = support.selection(source, "t")
    assert.is_true(source:read(selection):read(core.batch(1, 1)))
    assert.equal(400, #support.read(source, selection))
  end)
end)

describe("TLS", function()
  it("is not dropped when the server has none, and the error says how to opt out", function()
    for _, query in ipairs { "?tls=verify", "?tls=require" } do
      local err = support.failure(support.open, databases.mysql(), query)
      assert.matches("?tls=off", err.hint, 1, true)
    end
  end)

  it("verifies the certificate and its name", function()
    local database, folder = databases.mysql(), scratch.folder()
    local certificate, key = folder .. "/certificate.pem", folder .. "/key.pem"
    command.check { "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=spec",
      "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate }
    finally(support.restart_with(database, "--ssl-cert=" .. certificate, "--ssl-key=" .. key))
    for query, encrypted in pairs {
      ["?ca_file=" .. certificate] = true, ["?tls=require"] = true, [""] = true,
      ["?tls=off"] = false,
    } do
      local source <close> = support.open(database, query)
      assert.equal(encrypted, source.session:show("SHOW STATUS LIKE 'ssl_cipher'").ssl_cipher ~= "")
    end
    assert.matches("ca_file", support.failure(support.open, database, "?tls=verify").hint)
    local by_other_name = { url = database.url:gsub("127.0.0.1", "localhost") }
    local err = support.failure(support.open, by_other_name, "?ca_file=" .. certificate)
    assert.equal("2026", err.code)
  end)
end)
