local command = require "spec.support.command"
local core = require "kdts.core"
local databases = require "spec.support.databases"
local lfs = require "lfs"
local raw = require "spec.support.raw_http"
local scratch = require "spec.support.scratch"
local serve = require "spec.support.serve"
local url = require "kdts.base.url"

local API = "/kdts/api/v1"
local CLIENTS, ROUNDS, REQUESTS_A_ROUND = 50, 5, 2000
local ALLOWED_GROWTH_KIB = 2048

local function post(path, body, headers)
  return raw.request("POST", API .. path, headers, body)
end

-- Each is the bytes, then the status and code that they must get; without them, the client leaves.
local function mixture(database)
  local login = core.json.encode {
    engine = "RELATIONAL", type = "MYSQL", host = database.host, port = database.port,
    username = database.user, password = database.password or "",
  }
  local chunked = { ["Content-Length"] = false, ["Transfer-Encoding"] = "chunked" }
  return {
    { raw.request("GET", API .. "/health"), { 200, 0 } },
    { raw.request("GET", "/metrics"), { 200 } },
    { raw.request("GET", API .. "/datax/tasks"), { 200, 0 } },
    { raw.request("GET", API .. "/datax/status?scriptName=none"), { 200, 0 } },
    { post("/datasource/databases", login), { 200, 0 } },
    { post("/datax/build", '{"source":' .. (" "):rep(50000)), { 200, 1005 } },
    { post("/datax/execute", ("["):rep(5000)), { 200, 1005 } },
    { post("/datax/execute", '["none"]'), { 200, 1001 } },
    { post("/datax/control", "{}", { Origin = "null" }), { 403, 1001 } },
    { post("/datax/control", "", { ["Content-Length"] = 1 << 40 }), { 413, 1001 } },
    { post("/datax/control", "", { ["Content-Length"] = "x" }), { 400 } },
    { raw.request("GET", "/" .. ("x"):rep(4000)), { 404, 1001 } },
    { post("/datax/control", "zz\r\n", chunked) },
    { post("/datax/control", ("x"):rep(20000), { ["Content-Length"] = 30000 }) },
    { post("/datasource/validate", "{}") },
    { "\22\3\1\0\xff\r\n\r\n" },
    { "GET /hea" },
  }
end

local function run_round(server, kinds)
  local slots, sent, ended = {}, 0, 0
  assert(command.wait_until(function()
    for index = 1, CLIENTS do
      local slot = slots[index]
      if slot and slot.client.closed then
        assert.same(slot.expected or {}, slot.expected and raw.outcome(slot.client.received) or {})
        slots[index], ended = nil, ended + 1
      end
      if not slots[index] and sent < REQUESTS_A_ROUND then
        local bytes, expected = table.unpack(kinds[sent % #kinds + 1])
        slots[index] = { client = raw.send(server.port, bytes, not expected), expected = expected }
        sent = sent + 1
      end
    end
    return ended == REQUESTS_A_ROUND
  end), "some requests got no answer")
end

local function resident_kib(pid)
  return tonumber(scratch.read(("/proc/%d/status"):format(pid)):match "VmRSS:%s*(%d+)")
end

local function open_files(pid)
  local count = 0
  for _ in lfs.dir(("/proc/%d/fd"):format(pid)) do
    count = count + 1
  end
  return count
end

describe("kdtslua serve under 50 clients, good and malformed", function()
  it("answers each rightly, with flat memory and no file left open", function()
    local kinds, server = mixture(url.parse(databases.mysql().url)), serve.start()
    finally(server.stop)
    local pid, sizes = server.process.pid, {}
    local files = open_files(pid)
    for round = 1, ROUNDS do
      run_round(server, kinds)
      assert.truthy(command.wait_until(function() return open_files(pid) == files end, 20))
      sizes[round] = resident_kib(pid)
    end
    local measured = "resident KiB after each round: " .. table.concat(sizes, ", ")
    print(measured)
    assert.is_true(sizes[ROUNDS] - sizes[2] < ALLOWED_GROWTH_KIB, measured)
    assert.equal(0, server.stop().status)
  end)
end)
