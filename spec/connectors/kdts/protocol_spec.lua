local http_server = require "spec.support.http_server"
local json = require("kdts.core").json
local support = require "spec.connectors.kdts.support"

local success = support.success

describe("the KDTS client", function()
  local server, client

  lazy_setup(function() server = http_server.start() end)
  lazy_teardown(function() server:stop() end)
  before_each(function() client = support.client(server, { retries = 0 }) end)

  it("takes only SUCCEED for a passed validation (Q1)", function()
    for _, data in ipairs { "succeed", "FAILED", true, json.null } do
      server:script { success(data) }
      local passed, err = client:validate {}
      assert.same({ nil, "server" }, { passed, err.cause })
      assert.not_matches("success", err.message)
    end
  end)

  it("takes only UP for health", function()
    server:script { success { status = "DOWN" } }
    assert.equal("the server's health is DOWN", select(2, client:health()).message)
  end)

  it("sends no tables as [], and explains the 4001 that may follow (Q3)", function()
    server:script { { json = { code = 4001, message = "No datax contents" } } }
    local _, err = client:build { source = {}, target = {}, tables = {}, data = {} }
    assert.matches('"tables":[]', server:requests()[1].body, 1, true)
    assert.matches("Name the tables", err.hint)
  end)

  it("passes UNKNOWN on, and refuses a status that is null (Q8)", function()
    server:script { success { status = "UNKNOWN" } }
    assert.equal("UNKNOWN", client:status("a").status)
    server:script { success(json.null) }
    assert.matches("is not a status", select(2, client:status "a").message)
  end)

  it("keeps isTimeSeries equal to the target's engine (Q10)", function()
    server:script { success { dbName = "A" } }
    local target = { engine = "TIMESERIES" }
    local _, err = client:preview { target = target, sourceDb = {}, isTimeSeries = false }
    assert.equal("usage", err.kind)
    client:preview { target = target, sourceDb = {} }
    assert.is_true(json.decode(server:requests()[1].body).isTimeSeries)
  end)

  it("takes script names in either documented shape, and nothing else (C16)", function()
    server:script { success { scriptNames = { "a.json" } } }
    assert.same({ "a.json" }, client:build {})
    for _, data in ipairs { { "a", 1 }, { { "a" } }, "a", { names = { "a" } } } do
      server:script { success(data) }
      assert.matches("not a list of names", select(2, client:build {}).message)
    end
  end)

  it("sends back unknown keys, large numbers, nulls, [] and {} as they came", function()
    local database = '{"a":[],"b":{},"big":18446744073709551615,"code":7,"data":null,'
      .. '"exact":0.10000000000000000001,"id":9007199254740993,"name":"温\\"度"}'
    server:script { { body = '{"data" :\n ' .. database .. ' , "x":{"code":1}, "code": 0}' } }
    client:preview { target = {}, sourceDb = assert(client:metadata {}) }
    assert.matches('"sourceDb":' .. database, server:requests()[2].body, 1, true)
  end)

  it("treats a script's name as opaque text", function()
    local name = 'a b&c=#"\\温.json'
    server:script { success { status = "RUNNING" } }
    client:status(name)
    client:control(name, "KILL")
    local requests = server:requests()
    assert.same({ scriptName = name }, requests[1].query)
    assert.same({ scriptName = name, action = "KILL" }, json.decode(requests[2].body))
  end)

  it("sends nothing for an unknown action or an empty batch", function()
    server:script {}
    assert.equal("usage", select(2, client:control("a", "PAUSE")).kind)
    assert.equal("usage", select(2, client:execute {}).kind)
    assert.same({}, server:requests())
  end)

  it("has a hint for a code that it does not know", function()
    server:script { { json = { code = 3008 } } }
    local _, err = client:health()
    assert.equal("the server gave no reason (code 3008)", err.message)
    assert.matches("not in the published protocol", err.hint)
  end)

  it("keeps passwords out of errors and traces", function()
    local events = {}
    client.trace = function(event) events[#events + 1] = event end
    server:script { { json = { code = 2001, message = 'refused pa"ss-71x' } } }
    local _, err = client:metadata { password = 'pa"ss-71x', url = "jdbc:x;password=other-72y" }
    assert.equal("refused *** (code 2001)", err.message)
    assert.same({ "***", 200 }, { events[1].request.source.password, events[1].status })
    assert.not_matches("7[12][xy]", json.encode(events))
    assert.matches("ss-71x", server:requests()[1].body, 1, true)
  end)
end)
