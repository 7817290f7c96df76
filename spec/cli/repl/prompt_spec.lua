local command = require "spec.support.command"
local members = require "kdts.cli.repl.members"
local start = require "spec.cli.repl.support"

local function has(text, part)
  assert.matches(part, text, 1, true)
end

describe("the prompt", function()
  local repl
  before_each(function() repl = start { LC_ALL = "C" } end)
  after_each(function() assert.equal(0, repl.leave().status) end)

  it("prints expressions, keeps variables and survives errors", function()
    assert.equal("", repl.enter "local x = 6")
    assert.equal('42\n"a\\x1B"', repl.enter 'x * 7, "a\\27"')
    has(repl.enter "x.y.z", "attempt to index")
    has(repl.enter "x = = 1", "unexpected symbol")
    assert.equal("6", repl.enter "x")
  end)

  it("has lua-cjson", function()
    assert.equal("1.5", repl.enter 'require("cjson").decode("[1.5]")[1]')
  end)

  it("reads an entry of several lines, and brings it back", function()
    repl:type "1 + -- one\n"
    repl:expect "  ... "
    assert.equal("3", repl.enter "2")
    assert.equal("3", repl.enter "\27[A")
  end)

  it("edits Chinese by the character, whatever the locale", function()
    assert.equal('"温度计"', repl.enter '"温湿\127计"\27[D\27[D度')
  end)

  it("completes names, fields and methods", function()
    repl.enter 'sensor = { location = "north", limit = 1 }'
    assert.equal('"NORTH"', repl.enter "sens\t.lo\t:upp\t()")
    has(repl.reply "sensor.l\t", "limit, location")
    assert.equal("1", repl.enter "i\t")
    assert.equal("nil", repl.enter "absent and absent.x.y\t")
  end)

  it("prints records as a table", function()
    assert.equal("name  password  rows\n温度  ***          7\nab              1200",
      repl.enter '{ { name = "温度", rows = 7, password = "s3" }, { name = "ab", rows = 1200 } }')
  end)

  it("bounds what it prints", function()
    assert.equal("{ me = <cycle> }", repl.enter "t = {}; t.me = t; return t")
    has(repl.enter "t = {}; for i = 1, 5000 do t[i] = i end; return t", "... 4,900 more")
    has(repl.enter '("x"):rep(1e6)', "(1,000,000 bytes)")
    local wide = repl.enter "t = {}; for _ = 1, 9 do t = { t, t, t, t, t, t, t, t } end; return t"
    assert.is_true(#wide < 30000)
  end)

  it("masks the password of a DataSource", function()
    repl.enter 'db = kdts.datasource "mysql://mover:hunter2@127.0.0.1/plant"'
    local printed = repl.enter "db, db.password"
    has(printed, 'type = "MYSQL"')
    assert.not_matches("hunter2", printed)
    assert.equal("7", repl.enter "#db.password")
  end)

  it("asks for a password unseen, and shows keys again after Ctrl-C", function()
    local call = 'db = kdts.datasource("mysql://mover@127.0.0.1/plant", { password = true })\n'
    for _, keys in ipairs { "\3", "hunter2\n" } do
      repl:type(call)
      repl:expect "Password: "
      repl.reply(keys)
      assert.not_matches("%-echo%s", repl.enter 'os.execute "stty"')
    end
    assert.equal("7", repl.enter "#db.password")
    assert.not_matches("hunter2", repl:screen())
  end)

  it("helps from the annotations", function()
    local overview = repl.enter "help()"
    has(overview, "kdts.run(migration, options)")
    has(overview, "db:query(sql)")
    has(repl.enter "help(kdts.run)", "returns kdts.Result")
    has(repl.enter 'help "kdts.json.encode"', "Keys are sorted")
    has(repl.enter "help(client)", "client:execute_ddl(")
    for _, name in ipairs(members(require("kdts.connectors.kdts").new())) do
      if name ~= "url" and name ~= "settings" then
        assert.matches("^client:[%w_]+%b()\n  %u", repl.enter("help(client." .. name .. ")"))
      end
    end
  end)

  for _, loop in ipairs {
    "while true do end",
    "while true do pcall(function() while true do end end) end",
    "coroutine.wrap(function() while true do end end)()",
    "require('kdts.core').system.sleep(60)",
  } do
    it("stops on Ctrl-C: " .. loop, function()
      repl:type("x = 5; print(x * 111); " .. loop .. "\n")
      repl:expect "555"
      has(repl.reply "\3", "interrupted")
      assert.equal("5", repl.enter "x")
    end)
  end

  it("clears the entry on Ctrl-C, however often", function()
    repl:type "if x then\n"
    repl:expect "  ... "
    for _ = 1, 3 do
      repl:type "junk"
      repl:expect "junk"
      repl.reply "\3"
    end
    assert.equal("2", repl.enter "1 + 1")
  end)
end)

describe("kdtslua without a terminal", function()
  it("runs its input as a script", function()
    local result = command.kdtslua({}, { stdin = "local n = 2\nprint(n, type(kdts.run))" })
    assert.same({ status = 0, stdout = "2\tfunction\n", stderr = "" }, result)
  end)

  it("fails with the script", function()
    local result = command.kdtslua({}, { stdin = "\nerror 'no'" })
    assert.equal(1, result.status)
    has(result.stdout .. result.stderr, "stdin:2: no")
  end)
end)
