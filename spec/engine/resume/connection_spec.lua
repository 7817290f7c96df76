local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local proxy = require "spec.engine.resume.proxy"
local support = require "spec.engine.resume.support"

local ROWS = 1000

describe("a lost connection (R02)", function()
  local source = support.source(ROWS)

  for _, kind in ipairs(migration.TARGETS) do
    local write = kind.system == "kaiwudb" and "INSERT INTO" or "COMMIT"
    for _, action in ipairs(kind.system ~= "sqlite" and { "cut", "lose_answer" } or {}) do
      it(("to %s loses and doubles nothing: %s at %s"):format(kind.name, action, write), function()
        local target = kind.open()
        local writer = proxy(target, { sent = write, nth = 2, action = action })
        local site = support.site(source, writer, kind.engine)
        local result = site:expect(4, site.migrate)
        assert.matches("trying again", result.stderr)
        support.assert_exact(result, target, ROWS)
      end)
    end
  end

  it("keeps the rejects of a commit that arrives late", function()
    local target = databases.postgresql()
    local writer = proxy(target, { sent = "COMMIT", nth = 2, action = "late" })
    local site = support.site(source, writer, "relational")
    support.assert_exact(site:expect(4, site.migrate), target, ROWS)
    assert.is_true(writer.fired)
  end)

  it("is made again in the middle of DDL", function()
    local target = databases.postgresql()
    local writer = proxy(target, { sent = "CREATE INDEX", action = "lose_answer" })
    local site = support.site(source, writer, "relational")
    support.assert_exact(site:expect(4, site.migrate), target, ROWS)
    assert.equal(2, writer:count "CREATE INDEX")
  end)

  it("to a source that falls silent is not taken for the table's end", function()
    local target = databases.sqlite()
    local reader = proxy(source, { sent = support.CHUNK_READ, action = "stall", bytes = 2000 })
    local site = support.site({ url = reader.url .. "&timeout=1" }, target, "relational")
    local result = site:expect(4, site.migrate)
    assert.matches("verification reads the source again", support.notes(result))
    support.assert_exact(result, target, ROWS)
  end)

  it("that held the source's lock is reported, and does not end the run", function()
    local target = databases.postgresql()
    local reader = proxy(source, { sent = "UNLOCK TABLES", action = "cut" })
    local site = support.site(reader, target, "relational")
    local result = site:expect(4, site.migrate)
    assert.matches("could not share a snapshot", support.notes(result))
    support.assert_exact(result, target, ROWS)
  end)

  for _, action in ipairs { "cut", "lose_answer", "late" } do
    it("tells equal rows apart with no checkpoint table, in an append: " .. action, function()
      local equal, target = databases.mysql(), databases.postgresql()
      equal:run "CREATE TABLE e (n INT); INSERT INTO e SELECT 7 FROM seq_1_to_50"
      target:run "CREATE TABLE e (n INT); INSERT INTO e SELECT 7 FROM generate_series(1, 80)"
      local writer = proxy(target, { sent = "COMMIT", action = action })
      local site = support.site(equal, writer, "relational", 'mode = "data", if_exists = "append"')
      local result = site:expect(0, site.migrate)
      assert.same({ 50, 50, 0, 0, 0, true }, migration.counts(result.tables.e))
      assert.is_true(writer.fired)
      assert.same({ { "130" } }, target:rows "SELECT count(*) FROM e")
    end)
  end

  it("to a time-series table reads only the time range in doubt", function()
    local writer = proxy(databases.kaiwudb "timeseries",
      { sent = "INSERT INTO", nth = 2, action = "lose_answer" })
    local site = support.site(source, writer, "timeseries", nil, "--no-verify", "--jobs", "1")
    site:expect(4, site.migrate)
    assert.equal(1, writer:count "SELECT[^;]*seen")
    assert.equal(1, writer:count ">= '2024%-01%-01 00:03:21.*< '2024%-01%-01 00:06:40")
  end)
end)

describe("a time-series statement that fails after it stored rows", function()
  it("has them neither rejected nor written again", function()
    local target = databases.kaiwudb "timeseries"
    local writer = proxy(target, { sent = "INSERT INTO", nth = 2, action = "refuse" })
    local site = support.site(support.source(ROWS), writer, "timeseries")
    support.assert_exact(site:expect(4, site.migrate), target, ROWS)
    assert.same({ true, 5 }, { writer.fired, writer:count "INSERT INTO" })
  end)
end)

describe("a serialization failure", function()
  it("is tried again", function()
    local source, target = support.source(ROWS), databases.postgresql()
    target:run [[
      CREATE TABLE r (id INT PRIMARY KEY, ts TIMESTAMP, device INT, n INT, seen TIMESTAMP);
      CREATE SEQUENCE tries;
      CREATE FUNCTION clash() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF nextval('tries') < 3 THEN RAISE 'restart' USING ERRCODE = '40001'; END IF;
        RETURN NULL;
      END $$;
      CREATE CONSTRAINT TRIGGER clash AFTER INSERT ON r INITIALLY DEFERRED FOR EACH ROW
        WHEN (NEW.id = 450) EXECUTE FUNCTION clash()]]
    local site = support.site(source, target, "relational", nil, "--if-exists", "append")
    support.assert_exact(site:expect(4, site.migrate), target, ROWS)
    assert.same({ { "3" } }, target:rows "SELECT last_value FROM tries")
  end)
end)
