-- The fixture is built from the published protocol; it is not a recording.
local http_server = require "spec.support.http_server"
local core = require "kdts.core"
local scratch = require "spec.support.scratch"
local support = require "spec.connectors.kdts.support"

local json = core.json

local CALLS = {
  health = function(client) return client:health() end,
  ["datasource/validate"] = function(client, body) return client:validate(body) end,
  ["datasource/databases"] = function(client, body) return client:databases(body) end,
  ["datasource/metadata"] = function(client, body)
    return client:metadata(body.source, body.metadata)
  end,
  ["metadata/preview"] = function(client, body) return client:preview(body) end,
  ["metadata/execute"] = function(client, body)
    return client:execute_ddl(body.target, body.ddlScript, body.autoDdl)
  end,
  ["datax/build"] = function(client, body) return client:build(body) end,
  ["datax/execute"] = function(client, body) return client:execute(body) end,
  ["datax/status"] = function(client, _, path) return client:status(path:match "=(.*)") end,
  ["datax/control"] = function(client, body)
    return client:control(body.scriptName, body.action)
  end,
}

local FAILURES_WITH_CODE_0 = {
  validate_failure_with_code_0 = "Connection failed: nothing is listening",
  validate_failure_without_message = "login refused for ",
  metadata_oracle_lower_case_owner = "no tables belong to the Oracle owner fleet",
}

describe("the exchange", function()
  local server, client

  lazy_setup(function()
    server = http_server.start()
    client = support.client(server, { retries = 0 })
  end)
  lazy_teardown(function() server:stop() end)

  local function check_request(exchange)
    local requests = server:requests()
    assert.equal(1, #requests)
    assert.same({ exchange.method, exchange.path }, { requests[1].method, requests[1].target })
    if exchange.method == "POST" then
      assert.equal("application/json", requests[1].headers["content-type"])
      assert.equal(json.encode(exchange.request), json.encode(json.decode(requests[1].body)))
    end
  end

  local function check_result(exchange, data, err)
    local response, reason = exchange.response, FAILURES_WITH_CODE_0[exchange.name]
    if response.code == 0 and not reason then
      assert.is_nil(err)
      assert.equal(json.encode(response.data), json.encode(data))
      return
    end
    assert.is_nil(data)
    assert.same({ "kdts", nil }, { err.side, err.transport })
    assert.equal(response.code ~= 0 and tostring(response.code) or nil, err.code)
    assert.matches(reason or require("kdts.base.secrets").scrub(response.message), err.message, 1,
      true)
    assert.not_matches("published protocol", err.hint)
  end

  local function check_raw_body(exchange)
    local name = exchange.path:match "%a+$"
    local _, err = core.client[name]({ url = server.url }, exchange.request)
    assert.equal(exchange.request, server:requests()[1].body)
    assert.equal("1005", err.code)
  end

  local function check_oversized_batch(exchange)
    local _, err = client:execute(exchange.request)
    assert.same({ "usage", 0 }, { err.kind, #server:requests() })
    assert.truthy(client:execute(table.move(exchange.request, 1, 10, 1, {})))
    assert.equal(10, #json.decode(server:requests()[1].body))
  end

  for _, exchange in ipairs(json.decode(scratch.read "spec/fixtures/kdts/exchanges.json")) do
    it(exchange.name, function()
      server:script {
        { status = exchange.status, headers = exchange.headers, json = exchange.response },
      }
      if type(exchange.request) == "string" then
        check_raw_body(exchange)
      elseif exchange.name:find "^execute_oversized" then
        check_oversized_batch(exchange)
      else
        local call = CALLS[exchange.path:match "^/kdts/api/v1/([^?]+)"]
        check_result(exchange, call(client, exchange.request, exchange.path))
        check_request(exchange)
      end
    end)
  end
end)
