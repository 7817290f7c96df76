local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local proxy = require "spec.engine.resume.proxy"

describe("a PostgreSQL link behind a live proxy", function()
  local source = databases.sqlite()
  source:run "CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)"

  local function load(fault, fields)
    local target = databases.postgresql()
    local link = { url = proxy(target, fault).url .. "&timeout=1" }
    local result = migration.expect(0, migration.recipe(fields or ""), source, link)
    assert.same({ { "3" } }, target:rows "SELECT count(*) FROM t")
    return result.stderr
  end

  it("is given up when it falls silent, with the locks that its session holds", function()
    assert.matches("did not answer in 1 s", load { sent = "COMMIT", action = "swallow" })
  end)

  it("that is cut on the client's side leaves no session to block the next", function()
    assert.matches("trying again", load { sent = "COMMIT", action = "half_cut" })
  end)

  it("may be silent while the server is at work", function()
    assert.not_matches("trying again", load(nil, "post_sql = 'SELECT pg_sleep(2.5)'"))
  end)
end)
