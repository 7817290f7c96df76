local conformance = require "spec.support.reader_conformance"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local support = require "spec.connectors.sources.sql_support"

conformance("PostgreSQL", {
  chunks = true,
  make = function(rows)
    return support.fill(databases.postgresql(), [[CREATE TABLE r (at timestamp, n int PRIMARY KEY,
      big int8, x float8, note text, device text)]], rows)
  end,
})

local function source_with(sql)
  local source = databases.postgresql()
  source:run(sql)
  return source
end

local TYPED = {
  ["bool"] = "t", ["int2"] = "-32768", ["oid"] = "4294967295", ["float4"] = "1e-09",
  ["numeric(5,-2)"] = "1200", ["numeric(6,2)"] = "-0.50", ["char(4)"] = "ab  ", ["name"] = "n",
  ["bytea"] = "\\x00ff", ["time"] = "24:00:00", ["timetz"] = "08:00:00+05:30",
  ["date"] = "0044-03-15 BC", ["interval"] = "-1 years -2 mons +3 days -04:05:06.5",
  ["interval day"] = "1 day", ["interval second"] = "-36:00:00", ["inet"] = "10.0.0.1",
  ["cidr"] = "10.0.0.0/8", ["macaddr"] = "08:00:2b:01:02:03", ["bit(3)"] = "010",
  ["uuid"] = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", ["json"] = '{"b": 1,  "b": 2}',
  ["jsonb"] = '{"a": 1.50}', ["xml"] = "<a/>", ["point"] = "(0.1,2)", ["tsvector"] = "'a':1",
  ["text[]"] = '{"NULL",NULL,"a,b"}', ["int[][]"] = "{{1,2},{3,4}}", ["int4range"] = "[1,5)",
  ["mood"] = "sad", ["price"] = "1.25", ["pair"] = "(,)", ["pg_lsn"] = "16/B374D848",
}

describe("PostgreSQL's addresses", function()
  it("keep their spelling in KaiwuDB", function()
    local source, target = databases.postgresql(), databases.kaiwudb "relational"
    source:run "CREATE TABLE t (ip INET); INSERT INTO t VALUES ('::1.2.3.4')"
    migration.expect(0, "postgresql", source, target)
    assert.same({ { "::1.2.3.4" } }, target:rows "SELECT ip FROM t")
  end)
end)

describe("a PostgreSQL source", function()
  describe("with the hazards", function()
    local source
    lazy_setup(function()
      source = source_with(assert(io.open "spec/fixtures/postgresql_hazards.sql"):read "a")
    end)

    it("keeps NaN, infinities, -0 and far times, and reads no row twice (P01, P02)", function()
      local target = databases.postgresql()
      local result = migration.expect(0, "postgresql", source, target)
      local sql = "SELECT f, n, t FROM p01_specials ORDER BY id"
      assert.same(source:rows(sql), target:rows(sql))
      assert.equal(4, #result.document.tables)
      assert.same({ { "1" } }, target:rows "SELECT id FROM p02_events")
      assert.same({ { "2", "night job" }, { "3", "night job" } },
        target:rows "SELECT id, archived_by FROM p02_events_old ORDER BY id")
      assert.same({ { "4" } }, target:rows "SELECT count(*) FROM p02_readings")
    end)

    it("rejects the endless timestamps that KaiwuDB would change (P01)", function()
      local target = databases.kaiwudb "relational"
      local result = migration.expect(4, "postgresql", source, target, "--table", "p01_specials")
      assert.same({ 5, 3, 2, 0, 0, true }, migration.counts(result.tables.p01_specials))
      assert.matches("infinity", migration.rejects(result.tables.p01_specials)[1].reason)
    end)
  end)

  it("carries every type, as exact text where the target lacks it", function()
    local columns, values, expected = {}, {}, {}
    for type, text in pairs(TYPED) do
      columns[#columns + 1] = ("c%d %s"):format(#columns, type)
      values[#columns], expected[#columns] = "'" .. text:gsub("'", "''") .. "'", text
    end
    local source = source_with(([[CREATE TYPE mood AS ENUM ('sad');
      CREATE TYPE pair AS (a int, b int);
      CREATE DOMAIN price AS numeric(5,2); CREATE TABLE t (%s, m money, d date);
      INSERT INTO t VALUES (%s, 1234.5, '-infinity'); INSERT INTO t DEFAULT VALUES]])
      :format(table.concat(columns, ", "), table.concat(values, ", ")))
    local target = databases.postgresql()
    migration.expect(0, "postgresql", source, target)
    table.move({ "1234.50", "-infinity" }, 1, 2, #expected + 1, expected)
    assert.same({ expected }, target:rows "SELECT * FROM t WHERE m IS NOT NULL")
    assert.same({ { "1" } }, target:rows "SELECT count(*) FROM t WHERE t IS NULL")
    for _, other in ipairs { databases.kaiwudb "relational", databases.sqlite() } do
      assert.is_true(migration.expect(0, "postgresql", source, other).tables.t.verified)
    end
  end)

  it("takes a respelt address for the same, and rejects hours that KaiwuDB would wrap", function()
    local source = source_with [[CREATE TABLE t (ip inet, i interval); INSERT INTO t VALUES
      ('::1.2.3.4/120', '-1 mon +2 days 3:00'), (NULL, '1 day 3000000 hours')]]
    local result = migration.expect(4, "postgresql", source, databases.kaiwudb "relational")
    assert.same({ 2, 1, 1, 0, 0, true }, migration.counts(result.tables.t))
    assert.matches("more hours", migration.rejects(result.tables.t)[1].reason)
  end)

  it("carries keys, indexes, checks, defaults, sequences, comments and views", function()
    local source, target = source_with [[CREATE SCHEMA s;
      CREATE TABLE s.p (id serial PRIMARY KEY, k int8 GENERATED ALWAYS AS IDENTITY (START 7),
        f float8 DEFAULT -1.5 CHECK (f < 5), w text DEFAULT 'it''s' UNIQUE,
        n int CHECK (n IN (-1, 2)));
      CREATE TABLE c (p int REFERENCES s.p ON DELETE CASCADE); CREATE INDEX ON c (p) WHERE p > 0;
      COMMENT ON COLUMN s.p.f IS 'metres'; INSERT INTO s.p (w) VALUES ('a');
      INSERT INTO c VALUES (1);
      CREATE VIEW v AS SELECT x.id, c.p AS child FROM s.p x JOIN c ON c.p = x.id WHERE x.f < 0]],
      databases.postgresql()
    assert.matches("c_p_idx %(partial%)",
      migration.expect(0, "postgresql", source, target, "--views").stderr)
    assert.same({ { "1", "1" } }, target:rows "SELECT id, child FROM v")
    assert.same({ { "2", "8", "-1.5", "it's", "metres" } }, target:rows
      "INSERT INTO p DEFAULT VALUES RETURNING id, k, f, w, col_description('p'::regclass, 3)")
    for _, row in ipairs { "(6, 2, 'x')", "(0, 1, 'x')", "(0, 2, 'a')" } do
      assert.has_error(function() target:run("INSERT INTO p (f, n, w) VALUES " .. row) end)
    end
    assert.same({}, target:rows "DELETE FROM p; SELECT * FROM c")
  end)

  it("refuses two schemas' tables of one name, with fixes that work", function()
    local source = source_with [[CREATE SCHEMA b; CREATE TABLE t AS SELECT 1 AS n;
      CREATE TABLE b.t AS SELECT 2 AS n]]
    local target, renamed = databases.sqlite(), databases.sqlite()
    assert.matches("--schema", support.refusal(2, "postgresql", source, target), 1, true)
    migration.expect(0, "postgresql", source, target, "--schema", "b")
    assert.same({ { "2" } }, target:rows "SELECT n FROM t")
    migration.expect(0, migration.recipe 'tables = { t = {}, ["b.t"] = { name = "b_t" } }', source,
      renamed)
    assert.same({ { "1", "2" } }, renamed:rows "SELECT * FROM t, b_t")
  end)

  it("refuses to read where row-level security would hide rows", function()
    local source = source_with [[CREATE TABLE t AS SELECT 1 AS n; GRANT SELECT ON t TO PUBLIC;
      ALTER TABLE t ENABLE ROW LEVEL SECURITY]]
    assert.matches("BYPASSRLS",
      support.refusal(3, "postgresql", source:as_new_user "pw", databases.sqlite()))
  end)

  it("obeys where, a range on a date and a column's SQL", function()
    local source, target = source_with [[CREATE TABLE t AS SELECT n, '2024-01-01'::date + n AS d
      FROM generate_series(0, 4) n]], databases.sqlite()
    migration.expect(0, migration.recipe [[tables = { t = { where = "$x$;$x$ <> '' AND n < 3",
      columns = { n = { sql = "(n * 2)::money" } } } }]], source, target,
      "--time", "d", "--from", "2024-01-01 12:00:00")
    assert.same({ { "2.00" }, { "4.00" } }, target:rows "SELECT n FROM t ORDER BY d")
  end)

  it("cuts on a key of several columns, or on an index with NULLs", function()
    local source = source_with [[CREATE TYPE mood AS ENUM ('z', 'a');
      CREATE TABLE t (m mood, n int, PRIMARY KEY (m, n));
      INSERT INTO t SELECT m, n FROM unnest(enum_range(NULL::mood)) m, generate_series(8, 12) n;
      CREATE TABLE u AS SELECT nullif(n, 12) AS n FROM t; CREATE INDEX ON u (n)]]
    assert.same({ 4, 4, 2 }, support.chunk_sizes(source, "t", "m", 4))
    assert.same({ 4, 4, 2 }, support.chunk_sizes(source, "u", "n", 4))
  end)

  it("shares one snapshot, and notices a table that was emptied under it", function()
    local database = source_with "CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE u AS TABLE t"
    local first <close> = support.open(database)
    local second <close> = support.open(database)
    local t, u = support.selection(second, "t", "n"), support.selection(second, "u", "n")
    local exported = first:export_snapshot()
    database:run "INSERT INTO t VALUES (2); TRUNCATE u"
    second:begin_snapshot(exported)
    assert.equal(1, support.count(second, t))
    assert.matches("truncated", select(2, pcall(support.count, second, u)).message)
  end)
end)
