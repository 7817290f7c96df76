local command = require "spec.support.command"
local http_server = require "spec.support.http_server"
local start = require "spec.cli.repl.support"

local DB = 'db = { type = "KAIWUDB", host = "127.0.0.1", username = "u", password = "hunter2" }'
local DDL = '{ dbName = "plant", table = { a = "CREATE TABLE a (n INT)" } }'

local function answer(path, data, delay_s)
  return { path = "/kdts/api/v1" .. path, json = { code = 0, data = data }, delay_s = delay_s }
end

describe("the prompt's client", function()
  local server, repl
  setup(function() server = http_server.start() end)
  teardown(function() server:stop() end)
  before_each(function()
    server:script {
      answer("/health", { status = "UP" }),
      answer("/datasource/validate", "SUCCEED"),
      answer("/metadata/execute", "a.sql"),
      answer("/datax/execute", { "a.log" }),
      answer("/datax/status", { status = "RUNNING" }),
      answer("/datax/control", { status = "KILLED" }),
    }
    repl = start { KDTS_BASE_URL = server.url }
  end)
  after_each(function() assert.equal(0, repl.leave().status) end)

  local function posts()
    local count = 0
    for _, request in ipairs(server:requests()) do
      count = count + (request.method == "POST" and 1 or 0)
    end
    return count
  end

  it("is ready, and its methods complete", function()
    assert.equal('{ status = "UP" }', repl.enter "cli\t:hea\t()")
  end)

  for _, case in ipairs {
    { "client:execute_ddl(db, " .. DDL .. ")", "CREATE TABLE a", "(yes/no)", "", "yes" },
    { 'client:execute { "a.json" }', "a.json", "(yes/no)", "no", "yes" },
    { 'kdts.client.new():execute { "a.json" }', "a.json", "(yes/no)", "no", "yes" },
    { 'client:control("a.json", "KILL")', "RUNNING", "Type YES", "yes", "YES" },
  } do
    local call, shown, question, no, yes = table.unpack(case)
    it("asks before " .. call, function()
      repl.enter(DB)
      for _, keys in ipairs { no .. "\n", "\3", yes .. "\n" } do
        assert.equal(0, posts())
        repl:type(call .. "\n")
        repl:expect "\n"
        repl:expect(shown)
        repl:expect(question)
        repl.reply(keys)
      end
      assert.equal(1, posts())
    end)
  end

  it("traces without secrets, until it is told to stop", function()
    repl.enter(DB)
    repl.enter "trace()"
    local printed = repl.enter "client:validate(db)"
    assert.matches("> POST .*/datasource/validate.*KAIWUDB.*< 200", printed)
    assert.not_matches("hunter2", printed)
    repl.enter "trace(false)"
    assert.equal('"SUCCEED"', repl.enter "client:validate(db)")
  end)

  it("stops a call on Ctrl-C, and says that it may have arrived", function()
    server:script { answer("/datax/execute", {}, 60), answer("/health", { status = "UP" }) }
    repl:type 'client:execute { "a.json" }\n'
    repl:answer("(yes/no)", "yes")
    assert.truthy(command.wait_until(function() return posts() == 1 end, 10))
    assert.matches("may have", repl.reply "\3")
    assert.equal('{ status = "UP" }', repl.enter "client:health()")
  end)

  it("does not write without a terminal", function()
    local options = { stdin = 'client:execute { "a.json" }', env = { KDTS_BASE_URL = server.url } }
    assert.equal(3, command.kdtslua({}, options).status)
    assert.equal(0, posts())
  end)
end)
