local harness = require "spec.connectors.targets.harness"

describe("a #kaiwudb time-series target", function()
  local site
  before_each(function() site = harness.site("kaiwudb", "timeseries") end)
  after_each(function() site:close() end)

  it("connects to a database that is yet to be made, and then fills it", function()
    local name = site.database.name .. "_new"
    local target = site:open(site.database.url .. "_new")
    finally(function() site.database:run("DROP DATABASE IF EXISTS " .. name .. " CASCADE") end)
    assert.same({ exists = false, can_create = true }, target:database())
    assert.same({}, target:existing { "t" })

    target:execute(site.dialect.database_ddl(name, { retention = "36500d" })[1])
    local retention_s = 36500 * 86400
    assert.same(
      { exists = true, can_create = true, engine = "timeseries", retention_s = retention_s },
      target:database())
    local plan = site:create("t", { { "v", "INT4" } }, target)
    assert.is_nil(harness.write(target, plan, { { 1, 2 } }))
    assert.equal(retention_s, target:existing({ "t" }).t.retention_s)
  end)

  it("knows the role of each column", function()
    site:create("t", { { "v", "INT4" }, { "site", "VARCHAR(8)", "tag" } })
    local found, roles = site.target:existing({ "t" }).t, {}
    for _, column in ipairs(found.columns) do
      roles[column.name] = column.role
    end
    assert.same({ at = "time", v = "value", id = "primary_tag", site = "tag" }, roles)
    assert.is_nil(found.retention_s)
  end)

  it("shows the dedup rule to an admin only", function()
    assert.equal("override", site.target:dedup_rule())
    assert.is_nil(site:open(site.database:as_new_user().url):dedup_rule())
  end)

  it("keeps series apart whose primary tags run together alike", function()
    local plan = site:create("t", {
      { "v", "INT4" }, { "a", "VARCHAR(4)", "primary_tag" }, { "b", "VARCHAR(4)", "primary_tag" },
    })
    assert.is_nil(harness.write(site.target, plan, { { 1, 1, "ab", "c" }, { 1, 2, "a", "bc" } }))
    local stored = site.database:rows "SELECT a, b FROM t ORDER BY v"
    assert.same({ { "ab", "c" }, { "a", "bc" } }, stored)
  end)

  it("cuts a large batch into several statements", function()
    local plan, rows = site:create("t", { { "v", "VARCHAR(60000)" } }), {}
    for id = 1, 300 do
      rows[id] = { id, ("x"):rep(60000) }
    end
    local batch = harness.batch(plan, rows)
    assert.is_nil(site.target:writer(plan):write(batch, 1, #batch))
    assert.same(harness.texts(plan, batch), harness.read(site.target, plan))
  end)
end)
