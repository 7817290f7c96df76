local command = require "spec.support.command"
local core = require "kdts.core"
local raw = require "spec.support.raw_http"
local scratch = require "spec.support.scratch"
local serve = require "spec.support.serve"

local API = "/kdts/api/v1"
local TOKEN = "0123456789abcdef-token"
local QUERY = '{"scriptName":"x","action":"QUERY"}'

describe("the server's guards", function()
  local server

  local function exchange(...)
    return raw.send(server.port, raw.request(...)):wait()
  end

  local function query(headers)
    return raw.outcome(exchange("POST", API .. "/datax/control", headers, QUERY))
  end

  describe("without a token", function()
    lazy_setup(function() server = serve.start() end)
    lazy_teardown(function() server.stop() end)

    it("answers no other user of the machine", function()
      if require("luv").getuid() ~= 0 then return pending "only root can act as another user" end
      local function status_for(path)
        return command.check {
          "setpriv", "--reuid=65534", "curl", "-qs", "--noproxy", "*", "-o", "/dev/null",
          "-w", "%{http_code}", server.url .. path,
        }
      end
      assert.same({ "403", "200" }, { status_for(API .. "/health"), status_for "/healthz" })
    end)

    it("takes only loopback names as Host", function()
      for _, host in ipairs { "localhost", "LOCALHOST:8989", "127.0.0.1:1", "[::1]:8989" } do
        assert.same({ 200, 0 }, query { Host = host }, host)
      end
      for _, host in ipairs { "page.example", "127.0.0.1.example:80", "localhost.example", "" } do
        assert.same({ 403, 1001 }, query { Host = host }, host)
      end
      assert.same({ 403, 1001 }, query { host = "page.example" })
    end)

    it("refuses what a browser sends, and offers no CORS", function()
      assert.same({ 403, 1001 }, query { Origin = "null" })
      assert.same({ 403, 1001 }, query { origin = server.url })
      assert.same({ 403, 1001 }, query { ["Sec-Fetch-Site"] = "same-origin" })
      local preflight = exchange("OPTIONS", API .. "/datax/control", { Origin = "http://a.test" })
      assert.same({ 403, 1001 }, raw.outcome(preflight))
      assert.not_matches("access%-control", preflight:lower())
    end)

    it("takes only JSON in a POST", function()
      for _, kind in ipairs { "text/plain", "text/plain; application/json", false } do
        assert.same({ 415, 1001 }, query { ["Content-Type"] = kind })
      end
      assert.same({ 200, 0 }, query { ["Content-Type"] = "Application/JSON; charset=utf-8" })
    end)

    it("refuses a large body, unread if its size is declared", function()
      assert.same({ 413, 1001 }, query { ["Content-Length"] = 10 << 30 })
      local chunk = ("%x\r\n%s\r\n0\r\n\r\n"):format(2 << 20, (" "):rep(2 << 20))
      local headers = { ["Content-Length"] = false, ["Transfer-Encoding"] = "chunked" }
      assert.same({ 413, 1001 },
        raw.outcome(exchange("POST", API .. "/datax/control", headers, chunk)))
    end)

    it("keeps 256 connections at most", function()
      local clients = {}
      for index = 1, 260 do
        clients[index] = raw.send(server.port, "GET")
      end
      local function count_closed()
        local count = 0
        for _, client in ipairs(clients) do
          count = count + (client.closed and 1 or 0)
        end
        return count
      end
      command.wait_until(function() return count_closed() >= 4 end, 5)
      assert.equal(4, count_closed())
      for _, client in ipairs(clients) do
        client:close()
      end
      assert.truthy(command.wait_until(function() return query()[1] == 200 end, 5))
    end)
  end)

  describe("with a token", function()
    lazy_setup(function()
      server = serve.start { "--token-file", scratch.file("token", "\u{FEFF}" .. TOKEN .. "\r\n") }
    end)
    lazy_teardown(function() server.stop() end)

    it("needs all of it, under any Host", function()
      assert.same({ 200, 0 }, query { Authorization = "bearer " .. TOKEN, Host = "mover.example" })
      assert.same({ 401, 1001 }, query())
      for _, given in ipairs { "", TOKEN:sub(1, -2), TOKEN .. TOKEN, TOKEN:upper() } do
        assert.same({ 401, 1001 }, query { Authorization = "Bearer " .. given })
      end
      assert.same({ 403, 1001 }, query { Authorization = "Bearer " .. TOKEN, Origin = "null" })
    end)

    it("leaves only /healthz open", function()
      assert.same({ 200, 0 }, raw.outcome(exchange("GET", "/healthz")))
      for _, path in ipairs { "/metrics", API .. "/health", API .. "/datax/tasks", "/x" } do
        assert.same({ 401, 1001 }, raw.outcome(exchange("GET", path)))
      end
    end)

    it("takes it from our client's header setting", function()
      local script = scratch.file("health.lua", 'assert(require("kdts").client.new():health())')
      local env = { KDTS_BASE_URL = server.url }
      assert.matches("Bearer TOKEN", command.kdtslua({ script }, { env = env }).stderr)
      env.KDTS_HEADER = "Authorization: Bearer " .. TOKEN
      local result = command.kdtslua({ script }, { env = env })
      assert.equal(0, result.status, result.stderr)
    end)

    it("logs each request, and none of the client's text", function()
      local headers = { Authorization = "Bearer " .. TOKEN }
      exchange("hunter2", "/hunter2?password=hunter2", headers)
      exchange("POST", API .. "/datasource/validate", headers, '{"password":"hunter2"')
      local log = server.process:output().stderr
      assert.matches("Z 127.0.0.1 other other 404 code=1001 %d+ms\n", log)
      assert.matches("POST /kdts/api/v1/datasource/validate 200 code=1005", log, 1, true)
      assert.not_matches("hunter2", log)
      assert.not_matches(TOKEN, log, 1, true)
    end)
  end)

  it("drops a client that trickles its headers", function()
    server = serve.start { "--header-timeout", "1" }
    finally(server.stop)
    local client = raw.send(server.port, "GET /healthz HTTP/1.1\r\nA: ")
    assert.truthy(command.wait_until(function()
      return client.closed or client.socket:try_write "a" and false
    end, 5))
    assert.equal("", client.received)
  end)

  it("speaks TLS, with a token from the environment", function()
    local folder = scratch.folder()
    local certificate, key = folder .. "/cert.pem", folder .. "/key.pem"
    command.check {
      "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
      "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate,
      "-keyout", key,
    }
    server = serve.start({ "--tls-certificate", certificate, "--tls-key", key },
      { env = { KDTSLUA_SERVE_TOKEN = TOKEN } })
    finally(server.stop)
    local request = { url = server.url .. API .. "/datasource/validate", ca_file = certificate }
    request.body = (" "):rep(100000)
    assert.matches("^https:", request.url)
    assert.equal(401, assert(core.http.request(request)).status)
    request.headers = { "Authorization: Bearer " .. TOKEN, "Content-Type: application/json" }
    assert.matches('"code":1005', assert(core.http.request(request)).body)
    local swapped = command.kdtslua {
      "serve", "--listen", "127.0.0.1:0", "--tls-certificate", key, "--tls-key", certificate,
    }
    assert.matches("not a pair in PEM", swapped.stderr)
  end)

  it("checks its settings before it listens", function()
    local settings = require "kdts.server.settings"
    local function refusal(options)
      return tostring(select(2, pcall(settings, options)))
    end
    assert.equal("127.0.0.1", settings({}).listen.address)
    assert.equal("8989", settings({}).listen.port)
    for _, listen in ipairs { "0.0.0.0:8989", "[::]:8989", "192.0.2.1:1" } do
      assert.matches("needs a token", refusal { listen = listen })
    end
    assert.matches("at least 16", refusal { token_file = scratch.file("token", "short") })
    assert.matches("cannot read", refusal { token_file = scratch.folder() .. "/none" })
    assert.matches("HOST:PORT", refusal { listen = "127.0.0.1:65536" })
    assert.matches("go together", refusal { tls_key = "key.pem" })
    assert.matches("sqlite:PATH", refusal { rehearse = "kaiwudb://root@localhost/d" })
  end)
end)
