local lfs = require "lfs"
local redact = require "kdts.cli.repl.redact"
local scratch = require "spec.support.scratch"
local start = require "spec.cli.repl.support"

describe("the history", function()
  it("is private, has no password, and serves the next session", function()
    local repl = start { KDTSLUA_HISTORY = scratch.file("history", "") }
    repl.enter 'print("hunter2")'
    repl.enter "n = 908172"
    repl.enter 'db = kdts.datasource "mysql://mover:hunter2@127.0.0.1/plant"'
    repl.enter 'db = kdts.datasource("mysql://mover@127.0.0.1/plant", { password = tostring(n) })'
    repl.enter "swordfish!"
    repl.enter "6 * 7"
    repl.leave()
    assert.equal("rw-------", lfs.attributes(repl.history, "permissions"))
    local stored = scratch.read(repl.history)
    assert.matches("mysql://mover:***@127.0.0.1/plant", stored, 1, true)
    for _, password in ipairs { "hunter2", "908172", "swordfish" } do
      assert.not_matches(password, stored)
    end
    repl = start { KDTSLUA_HISTORY = repl.history }
    assert.equal("42", repl.enter "\27[A")
    repl.leave()
  end)

  for _, entry in ipairs {
    'x = "hunter2"',
    'print("hunter2")',
    "x = [==[\nhunter2]==]",
    "db.password = 'hunter2'",
    'client:validate { ["password"] =\n"hunter2" }',
    'client:validate { [k] = "hunter2" }',
    'client:validate(login("root", "hunter2"))',
    'kdts.datasource("mysql://root:" .. "hunter2" .. "@db")',
    'kdts.datasource(("mysql://root:%s@db"):format "hunter2")',
    'kdts.datasource "mysql://root:a b/@hunter2@db"',
    'kdts.datasource "mysql://root\\58hunter2\\64db"',
    'kdts.client.new { header = "X-Site: hunter2" }',
    'x = "mysql://root:hunter2"',
    'x = "jdbc:sqlserver://db;pwd=hunter2"',
    "x = 1 -- hunter2",
    "hunter2",
  } do
    it("keeps no password of " .. entry:gsub("\n", " "), function()
      assert.not_matches("hunter2", redact(entry) or "")
    end)
  end

  it("keeps what is plainly harmless", function()
    local entry = 'r = kdts.run("mysql", { source = "mysql://me@db:3306/plant", table = { "a" } })'
    assert.equal(entry, redact(entry))
  end)
end)
