local command = require "spec.support.command"
local core = require "kdts.core"
local http_server = require "spec.support.http_server"
local scratch = require "spec.support.scratch"

local http = core.http

describe("core.http", function()
  local server, other

  lazy_setup(function() server, other = http_server.start(), http_server.start() end)
  lazy_teardown(function()
    server:stop()
    other:stop()
  end)

  it("sends a request whole, and gives an error status as a reply", function()
    server:script { { status = 418, headers = { ["X-Why"] = "tea" }, body = "a\0b" } }
    local reply = http.request {
      url = server.url .. "/a/../b?q=" .. http.escape "x &y",
      method = "PUT", body = "c\0d", headers = { "X-One: 1" }, user = "u", password = "p",
    }
    assert.same({ 418, "tea", "a\0b" }, { reply.status, reply.headers["x-why"], reply.body })
    local seen = server:requests()[1]
    assert.same({ "PUT", "/a/../b?q=x%20%26y", "c\0d" }, { seen.method, seen.target, seen.body })
    assert.same({ "1", "Basic dTpw" }, { seen.headers["x-one"], seen.headers.authorization })
  end)

  it("streams an endless reply in bounded pieces, however slow the reader", function()
    server:script { { body = ("x"):rep(1 << 20), endless = true } }
    local stream <close> = assert(http.open { url = server.url, idle_timeout_ms = 5000 })
    assert.equal(200, stream:status())
    core.system.sleep(0.3)
    local total = 0
    while total < 64 << 20 do
      local size = #assert(stream:read())
      assert.is_true(size <= 8 << 20)
      total = total + size
    end
  end)

  it("tells the end of a stream from a cut and from silence", function()
    for cause, reply in pairs {
      none = { body = "abc" },
      cut = { body = "abcdef", cut = 3 },
      timeout = { body = "abc", endless = true, pause_s = 30 },
    } do
      server:script { reply }
      local stream <close> = assert(http.open { url = server.url, idle_timeout_ms = 500 })
      assert.equal("abc", stream:read())
      local piece, err = stream:read()
      assert.same({ nil, cause }, { piece, err and err.cause or "none" })
    end
  end)

  it("limits a whole reply", function()
    server:script { { body = "abcd" } }
    assert.equal("abcd", http.request { url = server.url, max_bytes = 4 }.body)
    assert.equal("too_large", select(2, http.request { url = server.url, max_bytes = 3 }).cause)
  end)

  it("follows a redirect on request, and gives another origin no secret", function()
    server:script {
      { path = "/a", status = 302, headers = { Location = "/b" }, body = "moved" },
      { status = 307, headers = { Location = other.url .. "/c" } },
    }
    other:script { { body = "here" } }
    local request = { url = server.url .. "/a", user = "u", password = "p", headers = { "K: v" } }
    request.follow_redirects = true
    assert.equal("here", http.request(request).body)
    local same, foreign = server:requests()[2].headers, other:requests()[1].headers
    assert.same({ "Basic dTpw", "v" }, { same.authorization, same.k })
    assert.same({}, { foreign.authorization, foreign.k })
    request.body = "secret"
    assert.equal(302, http.request(request).status)
    assert.equal(302, http.request { url = request.url }.status)
  end)

  it("refuses a circle of redirects, and one from HTTPS to HTTP", function()
    local secure = http_server.start { tls = true }
    finally(function() secure:stop() end)
    for _, first in ipairs { server, secure } do
      first:script { { status = 302, headers = { Location = server.url } } }
      local request = { url = first.url, ca_file = first.ca_file, follow_redirects = true }
      assert.equal("redirect", select(2, http.request(request)).cause)
    end
    assert.equal(6, #server:requests())
  end)

  it("refuses a header of two lines, and a local file", function()
    server:script {}
    local _, err = http.request { url = server.url, headers = { "A: b\r\nC: d" } }
    assert.same({ "request", 0 }, { err.cause, #server:requests() })
    assert.equal("protocol", select(2, http.request { url = "file://" .. scratch.file "a" }).cause)
  end)

  it("refuses an unknown key, or a flag that is no boolean, before it sends", function()
    server:script {}
    for words, request in pairs {
      ["no key 'timeout'. Did you mean timeout_ms?"] = { timeout = 5 },
      ["no key 'verify'. See HTTP"] = { verify = false },
      ["each value needs a key"] = { "POST" },
      ["'insecure' must be true or false"] = { insecure = "false" },
    } do
      request.url = server.url
      assert.error_matches(function() http.request(request) end, words, 1, true)
      assert.error_matches(function() http.open(request) end, words, 1, true)
    end
    assert.same({}, server:requests())
  end)

  it("knows every key of its annotations", function()
    local fields = scratch.read("lua/meta/http.lua"):match "kdts.HttpRequest\n(.-\n)\n"
    for key in fields:gmatch "@field ([%w_]+)" do
      assert.not_matches("no key", select(2, pcall(http.open, { [key] = false })))
    end
  end)

  it("uses no proxy for loopback", function()
    server:script { { body = "direct" } }
    other:script { { body = "proxied" } }
    local script = 'io.write(require("kdts.core").http.request { url = ... }.body)'
    local env = { http_proxy = other.url, ALL_PROXY = other.url, no_proxy = "", NO_PROXY = "" }
    local result = command.kdtslua({ scratch.file("get.lua", script), server.url }, { env = env })
    assert.equal("direct", result.stdout)
  end)
end)
