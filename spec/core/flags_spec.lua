-- A driver's flag that is false means the same as one that is left out.
local core = require "kdts.core"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local http_server = require "spec.support.http_server"
local lfs = require "lfs"
local odbc = require "spec.support.odbc"
local scratch = require "spec.support.scratch"

describe("a driver's flag", function()
  local server
  lazy_setup(function() server = http_server.start { tls = true } end)
  lazy_teardown(function() server:stop() end)

  for driver, request in pairs {
    clickhouse = { sql = "SELECT 1" },
    series = { format = "influxdb", items = { "time" }, slots = { "instant 1" } },
  } do
    it("keeps the certificate check of " .. driver .. " on, unless `insecure` is true", function()
      local connection <close> = assert(core.connect(driver, {}))
      local function start(insecure)
        return connection:start_read(
          data.overlay(request, { url = server.url, insecure = insecure }))
      end
      server:script { { body = "" } }
      assert.matches("certificate", select(2, start(false)).message)
      assert.same({}, server:requests())
      assert(start(true))
    end)
  end

  it("creates a SQLite file, or locks it against writes, only if true", function()
    local path = scratch.folder() .. "/a.db"
    assert.is_nil((core.connect("sqlite", { path = path, create = false })))
    assert.is_nil((lfs.attributes(path)))
    local open <close> =
      assert(core.connect("sqlite", { path = path, create = true, read_only = false }))
    assert(open:execute "CREATE TABLE t (n)")
    local locked <close> = assert(core.connect("sqlite", { path = path, read_only = true }))
    assert.is_nil((locked:execute "DROP TABLE t"))
  end)

  it("trims a CSV file's cells only if true", function()
    local path = scratch.file("a.csv", " a \n")
    for trim, expected in pairs { [false] = " a ", [true] = "a" } do
      local connection <close>, batch = assert(core.connect("files", {})), core.batch(2, 1)
      assert(connection:start_read {
        stream_path = path, label = "a.csv", mode = "cells", format = "csv", delimiter = ",",
        width = 2, trim = trim,
      })
      assert(connection:read(batch))
      assert.equal(expected, (batch:text(1, 2))) -- the first is the line
    end
  end)

  it("leaves commits over ODBC to the caller only if true", function()
    local database = databases.postgresql()
    database:run "CREATE TABLE t (manual BOOL)"
    for _, manual in ipairs { false, true } do
      local connection <close> = assert(core.connect("odbc",
        { connection_string = odbc.connection_string(database), manual_commit = manual }))
      assert(connection:execute(("INSERT INTO t VALUES (%s)"):format(manual)))
    end
    assert.same({ { "f" } }, database:rows "SELECT * FROM t")
  end)
end)
