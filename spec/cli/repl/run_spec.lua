local command = require "spec.support.command"
local databases = require "spec.support.databases"
local scratch = require "spec.support.scratch"
local start = require "spec.cli.repl.support"
local support = require "spec.backends.runs.support"

describe("kdts.run", function()
  local source = databases.mysql()
  source:run "CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (1), (2)"

  local function call(target, options)
    return ('kdts.run("mysql", { source = %q, target = %q, table = { "a" }, %s })')
      :format(source.url, target.url, options or "")
  end

  it("asks at the prompt, and returns the result", function()
    local repl, target = start(), databases.sqlite()
    for keys, outcome in pairs { ["no\n"] = "declined", ["\3"] = "interrupted" } do
      repl:type("r = " .. call(target) .. "\n")
      repl:expect "(yes/no)"
      -- A Ctrl-C between the question and the read of its answer would wake nothing.
      require("luv").sleep(300)
      assert.matches(outcome, repl.reply(keys):lower())
    end
    assert.same({}, target:rows "SELECT name FROM sqlite_master")
    repl:type("r = " .. call(target) .. "\n")
    repl:expect "(yes/no)"
    repl.enter "yes"
    assert.equal('"done"\n0\n2', repl.enter "r.status, r.exit_code, r.tables[1].written")
    assert.equal(0, repl.leave().status)
    assert.same({ { "1" }, { "2" } }, target:rows "SELECT id FROM a ORDER BY 1")
  end)

  it("goes through KDTS and its gates, and Ctrl-C leaves the scripts running", function()
    local site = support.kdts_site(1, { hold = true })
    finally(function() site.kdts:stop() end)
    local repl = start(site.env)
    local line = ('r = kdts.run("mysql", { source = %q, target = %q })\n')
      :format(site.migrate[4], site.migrate[6])
    repl:type(line)
    repl:expect "(yes/no)"
    repl.enter "no"
    assert.same({}, site.kdts:requests "/metadata/execute")
    repl:type(line)
    repl:answer("(yes/no)", "yes")
    site:await_start "t01"
    assert.matches("Left running on KDTS: t01", repl.reply "\3")
    assert.same({}, site.kdts:requests "/datax/control")
    assert.equal(0, repl.leave().status)
    site.kdts:set { hold = false }
    site:expect(5, { "resume" })
    assert.same({ t01 = 1 }, site:starts())
  end)

  it("outlives a migration that Ctrl-C stops", function()
    local repl = start()
    repl.enter [[m = kdts.migration { hooks = { before_copy = function()
      print(111 * 5) while true do end end } }]]
    repl:type("r = " .. call(databases.sqlite(), "yes = true"):gsub('"mysql"', "m") .. "\n")
    repl:expect "555"
    repl.reply "\3"
    repl.reply "\3"
    repl:type "print(111 * 6) while true do end\n"
    repl:expect "666"
    assert.matches("interrupted", repl.reply "\3")
    assert.equal(0, repl.leave().status)
  end)

  local function script(options)
    local code = 'local kdts = require "kdts"\nos.exit(%s.exit_code)'
    local path = scratch.file("go.lua", code:format(call(databases.sqlite(), options)))
    return command.kdtslua { path }
  end

  it("needs yes in a script", function()
    assert.equal(3, script().status)
    assert.equal(3, script("yes = false").status)
    assert.equal(0, script("yes = true").status)
  end)

  it("refuses a wrong option", function()
    for options, message in pairs {
      ["dryrun = true, yes = true"] = "Did you mean dry_run?",
      ['yes = "no"'] = "yes takes true or false",
      ["table = {}"] = "needs a value",
    } do
      local result = script(options)
      assert.equal(2, result.status)
      assert.matches(message, result.stdout .. result.stderr, 1, true)
    end
  end)
end)
