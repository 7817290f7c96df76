local databases = require "spec.support.databases"
local harness = require "spec.connectors.targets.harness"

local write, read, failure = harness.write, harness.read, harness.failure
local NOTE = { { "note", "VARCHAR(8)" } }

local function every_target(site_of)
  it("reports its version and its database", function()
    local site = site_of()
    site:create("t", NOTE)
    assert.matches("^" .. site.scheme .. " v?%d", site.target.version:lower())
    assert.is_true(site.target:database().exists)
    assert.equal(site.scheme == "kaiwudb" and site.engine or nil, site.target:database().engine)
  end)

  it("reads an empty table, and writes only the rows asked for", function()
    local site = site_of()
    local plan = site:create("t", NOTE)
    assert.same({}, read(site.target, plan))
    local batch = harness.batch(plan, { { 1, "a" }, { 2, "b" }, { 3, "c" }, { 4, "d" } })
    assert.is_nil(site.target:writer(plan):write(batch, 2, 2))
    assert.same({ [2] = { "b" }, [3] = { "c" } }, read(site.target, plan))
    assert.equal(2, site.target:count(plan))
  end)

  it("takes more values than one statement has parameters", function()
    local site, columns, rows = site_of(), {}, {}
    for column = 1, 40 do
      columns[column] = { "c" .. column, "INT4" }
    end
    for id = 1, 3300 do
      rows[id] = { id, [2 + id % 40] = id }
    end
    local plan = site:create("t", columns)
    local batch = harness.batch(plan, rows)
    assert.is_nil(site.target:writer(plan):write(batch, 1, #batch))
    assert.same(harness.texts(plan, batch), read(site.target, plan))
  end)

  it("keeps names as text", function()
    local site = site_of()
    local is_series = site.scheme == "kaiwudb" and site.engine == "timeseries"
    -- The mock lacks the catalogue that gives the tags of a table with an apostrophe.
    local apostrophe = is_series and not databases.has_real_kaiwudb and "" or "'"
    local name, column = 'Odd "t".x' .. apostrophe .. "; %s", [[a,b' (c) "$1" ?]]
    local plan = site:create(name, { { column, "INT4" } })
    assert.is_nil(write(site.target, plan, { { 1, 7 } }))
    assert.same({ { "7" } }, read(site.target, plan))
    local columns = site.target:existing({ name })[name].columns
    assert.equal(column, columns[2].name)
    assert.equal(is_series and "primary_tag" or nil, columns[3].role)
  end)

  it("lets the last row with a key win an upsert, also within a batch", function()
    local site = site_of()
    local plan = site:create("t", NOTE)
    local writer = site.target:writer(plan, { upsert = site.engine == "relational" })
    for _, rows in ipairs {
      { { 1, "old" }, { 2, "old" }, { 3, "kept" } },
      { { 1, "first" }, { 4, "first" }, { 2 }, { 1, "last" }, { 4, "last" } },
      { { 5, "new" } },
    } do
      assert.is_nil(writer:write(harness.batch(plan, rows), 1, #rows))
    end
    local expected = { { "last" }, { false }, { "kept" }, { "last" }, { "new" } }
    assert.same(expected, read(site.target, plan))
  end)

  it("describes the tables that exist", function()
    local site = site_of()
    assert.same({}, site.target:existing { "full" })
    site:create("bare", NOTE)
    assert.is_nil(write(site.target, site:create("full", NOTE), { { 1, "a" } }))
    local found = site.target:existing { "bare", "full", "absent" }
    assert.same({ true, false }, { found.bare.empty, found.full.empty, found.absent })

    local columns = {}
    for index, column in ipairs(found.full.columns) do
      columns[index] = { column.name, column.type, column.nullable, column.has_default }
    end
    assert.same({
      { "at", "TIMESTAMPTZ(3)", false, false },
      { "note", "VARCHAR(8)", true, false },
      { "id", site.scheme == "sqlite" and "INT8" or "INT4", false, false },
    }, columns)
    local key = site.engine == "relational" and { "id", "at" } or { "at", "id" }
    assert.same(site.target.transactional and key or nil, found.full.key)
  end)

  it("returns a data error with its column, and stores nothing of that write", function()
    local site = site_of()
    local plan = site:create("t", NOTE)
    plan.columns[3].rule.nullable = true -- as if the table were stricter than the plan knew
    site.target:begin()
    assert.is_nil(write(site.target, plan, { { 1, "before" } }))
    local err = write(site.target, plan, { { 2, "good" }, { nil, "bad" } })
    assert.same({ "data", "target" }, { err.kind, err.side })
    assert.matches("id", err.column or err.message)
    assert.is_nil(write(site.target, plan, { { 3, "after" } }))
    site.target:commit()
    assert.same({ [1] = { "before" }, [3] = { "after" } }, read(site.target, plan))
  end)

  it("raises what no row is to blame for", function()
    local site = site_of()
    local plan = site:create("t", NOTE)
    local writer = site.target:writer(plan)
    site.database:run "DROP TABLE t"
    local err = failure(writer.write, writer, harness.batch(plan, { { 1, "a" } }), 1, 1)
    assert.same({ "failed", "target" }, { err.kind, err.side })
    assert.equal("failed", failure(site.target.read, site.target, plan).kind)
    assert.equal(1, site.target:query("SELECT 1")[1][1])
  end)

  it("undoes writes on rollback, if it says so", function()
    local site = site_of()
    local plan = site:create("t", NOTE)
    site.target:begin()
    assert.is_nil(write(site.target, plan, { { 1, "a" } }))
    site.target:rollback()
    local is_series = site.scheme == "kaiwudb" and site.engine == "timeseries"
    assert.equal(not is_series, site.target.transactional)
    assert.same({ { is_series and "1" or "0" } }, site.database:rows "SELECT count(*) FROM t")
  end)
end

local function relational_target(site_of)
  it("refuses a duplicate key, even when an earlier statement of the write had passed", function()
    local site, rows = site_of(), {}
    local plan = site:create("t", NOTE)
    for id = 1, 5001 do
      rows[id] = { id % 5000, "a" }
    end
    assert.equal("data", write(site.target, plan, rows).kind)
    assert.same({ { "0" } }, site.database:rows "SELECT count(*) FROM t")
  end)

  it("upserts into a table that is all key, and not into one without a key", function()
    local site = site_of()
    local plan = site:create("t", {})
    assert.is_nil(write(site.target, plan, { { 1 } }))
    assert.is_nil(write(site.target, plan, { { 1 }, { 2 } }, { upsert = true }))
    assert.equal(2, site.target:count(plan))
    plan.primary_key = nil
    assert.equal("usage", failure(write, site.target, plan, { { 1 } }, { upsert = true }).kind)
  end)

  it("fills several tables in turn on one connection", function()
    local site, rows = site_of(), {}
    for id = 1, 5000 do
      rows[id] = { id }
    end
    local first, second = site:create("a", {}), site:create("b", NOTE)
    site.target:begin()
    for _, plan in ipairs { first, second, first } do
      assert.is_nil(write(site.target, plan, rows, { upsert = true }))
    end
    site.target:commit()
    assert.same({ 5000, 5000 }, { site.target:count(first), site.target:count(second) })
  end)

  it("sees defaults, and no key where there is none", function()
    local site = site_of()
    site.database:run "CREATE TABLE keyless (v INT4 DEFAULT 3)"
    local found = site.target:existing({ "keyless" }).keyless
    assert.same({ 1, true }, { #found.columns, found.columns[1].has_default, found.key })
  end)
end

local function server_target(site_of)
  it("serves a user who is not an admin", function()
    local site = site_of()
    local admins = site:create("admins", NOTE)
    local user = site.database:as_new_user(site.scheme == "postgresql" and "p'w d@" or nil)
    local target = site:open(user.url)
    assert.same({ true, false }, { target:database().exists, target:database().can_create })
    local plan = site:create("mine", NOTE, target)
    assert.is_true(target:existing({ "mine" }).mine.empty)
    assert.is_nil(write(target, plan, { { 1, "a" } }))
    assert.same({ { "a" } }, read(target, plan))

    local err = failure(write, target, admins, { { 1, "a" } })
    assert.same({ "failed", "42501" }, { err.kind, err.code })
  end)

  it("refuses a server of the other kind", function()
    local site = site_of()
    local other = site.scheme == "kaiwudb" and "postgresql" or "kaiwudb"
    local err = failure(site.open, site, (site.database.url:gsub("^%a+", other)))
    assert.equal("usage", err.kind)
    assert.matches(site.scheme .. "://", err.hint)
  end)
end

for _, scheme in ipairs { "kaiwudb", "postgresql", "sqlite" } do
  for _, engine in ipairs { "relational", "timeseries" } do
    describe(("#%s as a %s target"):format(scheme, engine), function()
      local site
      local function site_of() return site end
      before_each(function() site = harness.site(scheme, engine) end)
      after_each(function() site:close() end)

      every_target(site_of)
      if engine == "relational" then
        relational_target(site_of)
      end
      if scheme ~= "sqlite" then
        server_target(site_of)
      end
    end)
  end
end
