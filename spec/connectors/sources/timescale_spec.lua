-- Against plain PostgreSQL, with the layout of TimescaleDB 2.28 and the changes that it makes.
local databases = require "spec.support.databases"
local dropping = require "spec.support.dropping"
local migration = require "spec.support.migration"
local sources = require "kdts.connectors.sources"
local support = require "spec.connectors.sources.support"
local url = require "kdts.base.url"

local LAYOUT = [[
CREATE SCHEMA _timescaledb_catalog; CREATE SCHEMA _timescaledb_internal; CREATE SCHEMA parts;
CREATE TABLE m (v int); CREATE TABLE other (v int);
CREATE TABLE parts.partly () INHERITS (m); CREATE TABLE parts.packed () INHERITS (m);
CREATE TABLE _timescaledb_internal.compressed ();
INSERT INTO parts.partly VALUES (1), (2); ANALYZE parts.partly;
SET search_path = _timescaledb_catalog;
CREATE TABLE hypertable AS SELECT 1 AS id, 'public'::name AS schema_name, 'm'::name AS table_name;
CREATE TABLE chunk (id int, hypertable_id int, schema_name name, table_name name,
  compressed_chunk_id int, status int);
INSERT INTO chunk VALUES (1, 1, 'parts', 'partly', NULL, 9), (2, 1, 'parts', 'packed', 3, 1),
  (3, 2, '_timescaledb_internal', 'compressed', NULL, 0);
CREATE TABLE compression_chunk_size AS SELECT 2 AS chunk_id, 40::int8 AS numrows_pre_compression]]

local OPTIONS = { listed = {}, named = {}, defaults = {}, rules_for = function() return {} end }

describe("a TimescaleDB hypertable", function()
  local database, source
  before_each(function()
    database = databases.postgresql()
    database:run(LAYOUT)
    source = sources.open(url.parse(database.url))
  end)
  after_each(function() source:close() end)

  local function selection_of(name)
    return { table = source:inspect({ name }, OPTIONS)[1], fields = { { column = "v" } } }
  end

  it("arrives as one table, whichever schema has its chunks", function()
    local target = databases.sqlite()
    migration.expect(0, "postgresql", database, target)
    assert.same({ { "m" }, { "other" } }, target:rows "SELECT name FROM sqlite_master ORDER BY 1")
    assert.same({ { "1" }, { "2" } }, target:rows "SELECT v FROM m ORDER BY v")
    assert.equal(42, selection_of("m").table.estimated_rows)
    assert.equal(2, dropping.expect_caught("postgresql", database, databases.sqlite()).counted)
  end)

  local RECOMPRESS = "UPDATE _timescaledb_catalog.chunk SET status = 1 WHERE id = 1"
  for change, sql in pairs {
    decompressed = "DROP TABLE _timescaledb_internal.compressed",
    recompressed = RECOMPRESS,
    dropped = "DROP TABLE parts.partly",
  } do
    it("is neither read nor counted once a chunk is " .. change, function()
      local selection, other = selection_of "m", selection_of "other"
      source:begin_snapshot()
      database:run(sql)
      assert.matches("during the copy", support.failure(support.read, source, selection).message)
      assert.matches("during the copy", support.failure(source.count, source, selection).message)
      assert.equal(0, source:count(other))
    end)
  end

  it("bears an insert into a compressed chunk, and sees a change in mid-read", function()
    local selection, batch = selection_of "m", require("kdts.core").batch(1)
    source:begin_snapshot()
    database:run "UPDATE _timescaledb_catalog.chunk SET status = 9 WHERE id = 2"
    local cursor = source:read(selection)
    database:run(RECOMPRESS)
    assert.matches("during the copy",
      support.failure(function() repeat until not cursor:read(batch) end).message)
  end)
end)
