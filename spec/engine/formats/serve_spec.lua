local command = require "spec.support.command"
local serve = require "spec.support.serve"
local support = require "spec.engine.formats.support"
local uv = require "luv"

local SUCCEEDED = "MYSQL2KAIWUDB_1798894110820.json"
local BUILT = "MYSQL2KAIWUDB_1798894110897.json"
local CUT_SHORT = "MYSQL2KAIWUDB_1798894110903.json"

describe("a server's folder of format 1", function()
  local server

  local function start(site)
    server = serve.start({ "--rehearse", site.target.url }, { folder = site.state })
  end

  local function call(path, body)
    local envelope = server.call(path, body)
    assert.equal(0, envelope.code, envelope.message)
    return envelope.data
  end

  local function status(name) return call("/datax/status?scriptName=" .. name) end

  after_each(function() server.stop() end)

  it("has its built script run, its cut job go on, and its finished job left alone", function()
    local source = support.mysql()
    source:run "CREATE TABLE t03 LIKE t02; INSERT INTO t03 SELECT * FROM t02"
    local site = support.restore("serve", { source = source })
    start(site)
    assert.same({ "SUCCEEDED", "SUBMITTED", "FAILED" },
      { status(SUCCEEDED).status, status(BUILT).status, status(CUT_SHORT).status })
    call("/datax/execute", { SUCCEEDED, BUILT, CUT_SHORT })
    for name, rows in pairs { [SUCCEEDED] = 2, [BUILT] = 4, [CUT_SHORT] = 4 } do
      local ended = command.wait_until(function()
        uv.sleep(20)
        local now = status(name)
        return now.status ~= "SUBMITTED" and now.status ~= "RUNNING" and now
      end, 30)
      assert.same({ "SUCCEEDED", rows, 0, true },
        { ended.status, ended.writtenRows, ended.rejectedRows, ended.verified }, ended.message)
      site:assert_same("SELECT * FROM " .. ended.table)
    end
  end)

  it("has its jobs listed as they ended", function()
    start(support.restore "serve_states")
    local cut, done = table.unpack(call "/datax/tasks")
    assert.same({ "FAILED", "the server stopped before the job ended" },
      { cut.status, cut.message })
    assert.same({ "SUCCEEDED", 12, 1500 }, { done.status, done.writtenRows, done.elapsedTime })
  end)
end)
