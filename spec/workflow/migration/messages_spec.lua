local command = require "spec.support.command"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"

describe("what goes wrong is named:", function()
  local source = databases.mysql()
  source:run "CREATE TABLE t (id INT PRIMARY KEY)"

  it("a plan file that cannot be written", function()
    local reasons = { [scratch.folder()] = "Is a directory", ["/dev/full"] = "No space left" }
    for path, reason in pairs(reasons) do
      local result =
        migration.expect(2, { "plan", "mysql" }, source, databases.sqlite(), "-o", path)
      assert.matches("%-o: cannot save the plan: .*" .. reason, result.stderr)
      assert.not_matches("KDTSLUA_STATE_DIR", result.stderr)
    end
  end)

  it("a plan file that would overwrite something other than a plan", function()
    local recipe, saved = migration.recipe "", scratch.folder() .. "/plan.json"
    local function plan(status, path)
      return migration.expect(status, { "plan", recipe }, source, databases.sqlite(), "-o", path)
    end
    assert.matches("exists, and is not a plan", plan(2, recipe).stderr)
    plan(0, saved)
    plan(0, saved)
    assert.matches("CREATE TABLE", scratch.read(saved))
  end)

  it("a full disk under output that is flushed line by line", function()
    local result = command.run { "sh", "-c", '"$0" --help > /dev/full', command.executable }
    assert.equal(1, result.status)
    assert.matches("cannot write the output", result.stderr)
  end)

  it("a space after the password in its file", function()
    local reader = { url = source:as_new_user("hunter22").url:gsub(":hunter22", "") }
    local result = migration.expect(1, "mysql", reader, databases.sqlite(),
      "--source-password-file", scratch.file("password", "hunter22 \n"))
    assert.matches("ends with a space", result.stderr)
  end)

  it("a Chinese name used as a bare key", function()
    local recipe = migration.recipe 'tables = { t = { columns = { 温度 = "temp" } } }'
    local result = migration.expect(2, recipe, source, databases.sqlite())
    assert.matches('["温度"] = ...', result.stderr, 1, true)
  end)

  it("the recipe's option that gave a key a bad value", function()
    for _, option in ipairs { "--retention", "--partition-interval" } do
      local result = migration.expect(2, "mysql_to_ts", source, databases.sqlite(), option, "soon")
      assert.matches(option .. ": ", result.stderr, 1, true)
      assert.not_matches("mysql_to_ts:%d", result.stderr)
    end
  end)
end)
