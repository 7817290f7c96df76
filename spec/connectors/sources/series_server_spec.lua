local Server = require "kdts.connectors.series.server"
local http_server = require "spec.support.http_server"
local support = require "spec.connectors.sources.support"
local url = require "kdts.base.url"

describe("a time-series server", function()
  local server

  local function fetch(scheme, query)
    local address = server.url:gsub("^%a+://", scheme .. "://u:tide-gauge-9@")
    return (Server.new(url.parse(address .. "/db" .. query)):fetch { path = "/ping" })
  end

  after_each(function() server:stop() end)

  for _, tls in ipairs { true, false } do
    it("is reached by tls=prefer " .. (tls and "with" or "without") .. " TLS", function()
      server = http_server.start { tls = tls }
      server:script { { body = "pong" } }
      assert.equal("pong", fetch("influxdb", "?tls=prefer"))
      support.failure(fetch, "influxdb", "?tls=verify")
    end)
  end

  it("takes ?timeout= in the URL of each scheme", function()
    server = http_server.start {}
    server:script { { body = "pong", times = 5 }, { body = "late", delay_s = 5 } }
    for _, scheme in ipairs { "influxdb", "influxdb2", "tdengine", "tdengine2", "opentsdb" } do
      assert.equal("pong", fetch(scheme, "?timeout=1&tls=off"))
    end
    assert.equal("connection", support.failure(fetch, "opentsdb", "?timeout=1&tls=off").kind)
  end)
end)
