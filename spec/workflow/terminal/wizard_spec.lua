local command = require "spec.support.command"
local databases = require "spec.support.databases"
local scratch = require "spec.support.scratch"
local terminal = require "spec.support.terminal"

local function has(text, part) assert.matches(part, text, 1, true) end

describe("the wizard", function()
  local source, target

  setup(function()
    source, target = databases.mysql(), "sqlite:" .. scratch.folder() .. "/x.db"
    source:run [[
      CREATE TABLE line1 (added DATETIME, ts DATETIME(3), device VARCHAR(20), site VARCHAR(20),
        temp DOUBLE, PRIMARY KEY (device, ts));
      CREATE TABLE line2 LIKE line1;
      CREATE TABLE staff (id INT PRIMARY KEY);
    ]]
  end)

  it("asks for all that is missing, with suggestions from the key", function()
    local session = terminal.kdtslua { "plan", "mysql_to_ts" }
    session:answer("Source URL", "mysq://db/d")
    session:expect "Did you mean mysql?"
    session:answer("Source URL", source.url)
    session:answer("Target URL", target)
    session:answer("[all]", "line1, lin2")
    session:expect "Did you mean line2?"
    session:answer("[all]", "line1, line2")
    session:answer("Time column [ts]", "")
    session:answer("[device]", "temp")
    session:answer("[device]", "")
    session:answer("[none]", "site")
    session:answer("1 other table", "y")
    local result = session:wait()
    assert.equal(0, result.status, result.screen)
    has(result.screen, "Plan via builtin: 2 tables")
    assert.matches("site +varchar%(20%) +VARCHAR%(%d+%) +tag", result.screen)
  end)

  it("lists the choices where no key suggests one", function()
    local session = terminal.kdtslua {
      "plan", "mysql_to_ts", "--source", source.url, "--target", target, "--table", "line1",
      "--time", "added",
    }
    session:expect "Choose from ts, device, site."
    session:answer("Primary tags", "device")
    session:answer("[none]", "")
    assert.equal(0, session:wait().status)
  end)

  it("names the option when the input ends", function()
    local session = terminal.kdtslua {
      "mysql_to_ts", "--source", source.url, "--target", target, "--table", "line1",
    }
    session:expect "Time column"
    session:type "\4"
    local result = session:wait()
    assert.equal(2, result.status)
    has(result.screen, "Give --time")
  end)

  it("guesses nothing without a terminal", function()
    local result = command.kdtslua {
      "mysql_to_ts", "--source", source.url, "--target", target, "--table", "line1", "--yes",
    }
    assert.equal(2, result.status)
    has(result.stderr, "--time")
    has(result.stderr, "--primary-tags")
  end)

  describe("for a server that wants a password", function()
    local args

    setup(function()
      source:run(([[
        CREATE USER asked@'127.0.0.1' IDENTIFIED BY 'hunter2';
        GRANT SELECT ON `%s`.* TO asked@'127.0.0.1';
      ]]):format(source.name))
      local url = source.url:gsub("//.*@", "//asked@")
      args = { "plan", "mysql", "--source", url, "--target", target, "--table", "staff" }
    end)

    it("asks for it, and does not show it", function()
      local session = terminal.kdtslua(args)
      session:answer("Password for mysql://asked@", "hunter2")
      local result = session:wait()
      assert.equal(0, result.status, result.screen)
      assert.is_nil(result.screen:find "hunter2")
    end)

    it("says how to give it without a terminal", function()
      local result = command.kdtslua(args)
      assert.equal(1, result.status)
      has(result.stderr, "KDTSLUA_SOURCE_PASSWORD")
    end)
  end)
end)
