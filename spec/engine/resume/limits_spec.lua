local Bisect = require "kdts.engine.copy.bisect"
local databases = require "spec.support.databases"
local json = require("kdts.core").json
local lfs = require "lfs"
local migration = require "spec.support.migration"
local support = require "spec.engine.resume.support"

local ROWS = 1000

describe("limits on rejected rows", function()
  local source = support.source(ROWS)

  for _, engine in ipairs { "relational", "timeseries" } do
    it("stop a " .. engine .. " run by count, until the limit is raised", function()
      local target = databases.kaiwudb(engine)
      local site = support.site(source, target, engine,
        'tables = { r = { max_rejects = 3 } }, chunk_rows = 200, jobs = 1')
      local result = site:expect(1, site.migrate)
      assert.matches("past%s+max_rejects = 3.*%-%-max%-rejects", result.stderr)
      assert.same({ 400, 396, 4, 0, 0, json.null }, migration.counts(result.tables.r))
      assert.equal(4, #migration.rejects(result.tables.r))
      assert.equal(400, site:expect(1, { "resume" }).tables.r.read)
      site:expect(2, { "resume", "--max-rejects", "-1" })
      support.assert_exact(site:expect(4, { "resume", "--max-rejects", "10" }), target, ROWS)
    end)
  end

  it("stop a run by the fraction of the whole table", function()
    local target = databases.sqlite()
    local site = support.site(source, target, "relational", nil, "--max-reject-fraction", "0.009")
    assert.matches("max_reject_fraction = 0.009", site:expect(1, site.migrate).stderr)
    site:expect(1, { "resume" })
    local result = site:expect(4, { "resume", "--max-reject-fraction", "0.01" })
    support.assert_exact(result, target, ROWS)
  end)

  it("stop a table whose every row is refused, unless they allow for it", function()
    local many, target = databases.mysql(), databases.sqlite()
    many:run "CREATE TABLE t (n INT); INSERT INTO t SELECT seq FROM seq_1_to_5100"
    target:run "CREATE TABLE t (n INTEGER CHECK (n < 0))"
    local site = support.site(many, target, "relational", 'if_exists = "append"')
    assert.matches("one%s+after%s+another.*CHECK", site:expect(1, site.migrate).stderr)
    assert.equal(5100, site:expect(4, { "resume", "--max-rejects", "9999" }).tables.t.rejected)
  end)
end)

describe("all_or_nothing", function()
  for _, system in ipairs { "sqlite", "postgresql", "kaiwudb" } do
    it("leaves a table as it was until every row fits, on " .. system, function()
      local source, target = support.source(ROWS), databases[system] "relational"
      source:run [[UPDATE r SET seen = NULL WHERE id < 1000;
        CREATE TABLE s (n INT); INSERT INTO s VALUES (1)]]
      local site = support.site(source, target, "relational",
        "defaults = { all_or_nothing = true }, chunk_rows = 200")
      local result = site:expect(1, site.migrate)
      assert.same({ { "0", "1" } }, target:rows "SELECT count(*), (SELECT count(*) FROM s) FROM r")
      assert.equal(0, result.tables.r.written)
      assert.equal("1000", migration.rejects(result.tables.r)[1].key.id)
      source:run "UPDATE r SET seen = NULL"
      local resumed = site:expect(0, { "resume" })
      assert.same({ ROWS, ROWS, 0, 0, 0, true }, migration.counts(resumed.tables.r))
      assert.is_nil(lfs.attributes(result.tables.r.reject_file))
    end)
  end

  it("is refused for time series", function()
    local site =
      support.site(support.source(1), databases.sqlite(), "timeseries", nil, "--all-or-nothing")
    assert.matches("rolled%s+back", site:expect(2, site.migrate).stderr)
  end)
end)

describe("narrowing", function()
  ---Writes 1,000 rows to a table that keeps those before a statement's first bad row, or none.
  local function write(is_bad, keeps_some)
    local held, refused, statements = {}, {}, 0
    local function write_rows(_, _, first, count)
      local bad
      statements = statements + 1
      for row = first + count - 1, first, -1 do
        bad = is_bad(row) and row or bad
      end
      for row = first, not bad and first + count - 1 or keeps_some and bad - 1 or 0 do
        held[#held + 1] = row
      end
      return bad and { message = "bad" }
    end
    local find_stored = keeps_some and function() return held end
    local bisect = Bisect.new({ write = write_rows }, find_stored)
    bisect:write(("x"):rep(1000), function(row) refused[#refused + 1] = row end)
    return #held, refused, statements
  end

  it("spends about one statement on each row of a hopeless table", function()
    local _, refused, statements = write(function() return true end)
    assert.equal(1000, #refused)
    assert.is_true(statements < 1020)
  end)

  it("neither rejects nor repeats the rows that a failed statement stored", function()
    local held, refused = write(function(row) return row % 300 == 0 end, true)
    assert.same({ 997, { 300, 600, 900 } }, { held, refused })
  end)
end)
