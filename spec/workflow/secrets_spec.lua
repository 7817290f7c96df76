local command = require "spec.support.command"
local databases = require "spec.support.databases"
local json = require("kdts.core").json
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"

local function source_of(sql)
  local source = databases.sqlite()
  source:run(sql)
  return source
end

describe("a secret in the user's SQL", function()
  local source, target, folder, recipe
  local function kdtslua(status, ...)
    local result = command.kdtslua({ ... }, { cwd = folder })
    assert.equal(status, result.status, result.stderr)
    assert.not_matches("Zq9", result.stdout .. result.stderr)
    assert.equal("", command.run({ "grep", "-rl", "Zq9", folder }).stdout)
    return result
  end

  before_each(function()
    source = source_of "CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2)"
    target, folder = databases.sqlite(), scratch.folder()
    recipe = migration.recipe(([[source = %q, target = %q,
      tables = { t = { where = "id < length('password=Zq9a') - 11",
        post_sql = "INSERT INTO log VALUES ('password=Zq9b pwd=Zq9c')" } },
      post_sql = { "INSERT INTO log VALUES ('PASSWORD ''Zq9d''')",
        "INSERT INTO log VALUES ('mysql://u:Zq9e@h/d')" }]]):format(source.url, target.url))
  end)

  local LOG = { { "password=Zq9b pwd=Zq9c" }, { "PASSWORD 'Zq9d'" }, { "mysql://u:Zq9e@h/d" } }

  it("is neither shown nor stored, yet a resumed run executes it", function()
    assert.matches("password=***", kdtslua(1, recipe, "--yes").stderr, 1, true)
    target:run "CREATE TABLE log (line TEXT)"
    kdtslua(0, "resume", "--yes")
    kdtslua(0, "report")
    assert.same(LOG, target:rows "SELECT * FROM log")
    assert.same({ { "1" } }, target:rows "SELECT * FROM t")
  end)

  it("is not in a saved plan, which still applies it", function()
    target:run "CREATE TABLE log (line TEXT)"
    kdtslua(0, "plan", recipe, "-o", "plan.json")
    kdtslua(0, "apply", "plan.json", "--yes", "--json")
    assert.same(LOG, target:rows "SELECT * FROM log")
  end)

  it("cannot be run as stars by editing a saved plan's where", function()
    kdtslua(0, "plan", recipe, "-o", "plan.json")
    local path = folder .. "/plan.json"
    local document = json.decode(scratch.read(path))
    document.tables[1].where = document.tables[1].where .. " AND id > 0"
    scratch.write(path, json.encode(document))
    assert.matches("cannot be edited", kdtslua(2, "apply", "plan.json", "--yes").stderr)
  end)

  it("is not in an inspection, which can still be planned from", function()
    recipe = migration.recipe(([[source = %q, target = %q, tables = { t = {
      columns = { n = { sql = "length('password=Zq9g')" } } } }]]):format(source.url, target.url))
    kdtslua(0, "inspect", recipe, "-o", "inspection.json")
    kdtslua(0, "plan", recipe, "--inspection", "inspection.json")
  end)

  it("stops a resumed run whose recipe no longer gives that statement", function()
    local sql = scratch.file("post.sql", "INSERT INTO log VALUES ('password=Zq9f')")
    recipe = migration.recipe(("source = %q, target = %q, post_sql = io.open(%q):read 'a'")
      :format(source.url, target.url, sql))
    kdtslua(1, recipe, "--yes")
    target:run "CREATE TABLE log (line TEXT)"
    scratch.write(sql, "SELECT 1")
    assert.matches("was not stored", kdtslua(2, "resume", "--yes").stderr)
    assert.same({}, target:rows "SELECT * FROM log")
  end)

  it("is not quoted by a recipe's syntax error", function()
    for _, password in ipairs { 'a"Zq9', 'a"1Zq9', 'a"Zq9"b' } do
      local broken = migration.recipe(('source = "mysql://u:%s@h/d",'):format(password))
      assert.matches("recipe.lua:3", kdtslua(2, broken).stderr)
    end
  end)
end)

describe("a value that a function masks", function()
  it("is not printed if it is a number, by a run or by a check", function()
    local source = source_of [[CREATE TABLE t (phone INTEGER PRIMARY KEY, n INTEGER);
      INSERT INTO t VALUES (13800138777, 99999)]]
    local recipe = migration.recipe [[tables = { t = { columns = { n = { type = "INT2" } },
      row = function(row) row.phone = row.phone % 100 return row end } }]]
    for _, action in ipairs { "check", "run" } do
      local result = command.kdtslua {
        action, recipe, "--yes", "--source", source.url, "--target", databases.sqlite().url,
      }
      assert.matches("phone=***", result.stdout .. result.stderr, 1, true)
      assert.not_matches("13800138777", result.stdout .. result.stderr)
    end
  end)

  local COLUMN = "columns = { card = { lua = function(card) return 'x' .. card:sub(-1) end }, %s }"
  local ROW = "row = function(row) %s row.card = 'x' .. row.card:sub(-1) return row end"
  local REJECT = "n = { lua = function(n) return n == 2 and kdts.reject 'no' or n end }"
  for name, case in pairs {
    ["a later function rejects"] = { 4, COLUMN:format(REJECT) },
    ["a later function fails on"] = { 1, COLUMN:format "n = { lua = function() error 'no' end }" },
    ["does not fit"] = { 4, COLUMN:format "n = { type = 'INT2' }" },
    ["the row hook rejects"] = { 4, ROW:format "if row.n == 2 then kdts.reject 'no' end" },
    ["does not fit after the row hook"] =
      { 4, ROW:format "" .. ", columns = { n = { type = 'INT2' } }" },
  } do
    it("is not printed for a row that " .. name, function()
      for _, key in ipairs { "PRIMARY KEY", "" } do
        local source = source_of(("CREATE TABLE t (card TEXT %s, n INTEGER);"):format(key)
          .. "INSERT INTO t VALUES ('Zq9-1', 1), ('Zq9-2', 2), ('Zq9-3', 99999)")
        local result = command.kdtslua {
          migration.recipe("tables = { t = { " .. case[2] .. " } }"), "--yes",
          "--source", source.url, "--target", databases.sqlite().url,
        }
        assert.equal(case[1], result.status, result.stderr)
        assert.matches("card=[*x]", result.stdout .. result.stderr)
        assert.not_matches("Zq9", result.stdout .. result.stderr)
      end
    end)
  end
end)
