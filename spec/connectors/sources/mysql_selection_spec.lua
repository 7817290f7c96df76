local core = require "kdts.core"
local support = require "spec.connectors.sources.support"

support.on_each_server(describe, pending, "selections", function(new_database)
  local source

  lazy_setup(function()
    local database = new_database()
    database:run [[SET time_zone = '+00:00';
      CREATE TABLE t (id INT PRIMARY KEY, wall DATETIME(6), instant TIMESTAMP(6) NULL,
        price DECIMAL(6,2), label VARCHAR(10));
      INSERT INTO t VALUES (1, '2024-01-01 00:00', '2024-01-01 00:00', 1.5, 'a);'),
        (2, '2024-01-01 08:00', '2024-01-01 08:00', 2.5, 'b'), (3, NULL, NULL, NULL, NULL)]]
    source = support.open(database)
  end)

  lazy_teardown(function() source:close() end)

  local function ids(extra)
    local found = {}
    for index, row in ipairs((support.rows(source, "t", extra))) do
      found[index] = row[1]
    end
    return table.concat(found, " ")
  end

  local function range(column, from, to, zone)
    return { column = column, from = from and core.parse_time(from, zone),
      to = to and core.parse_time(to, zone) }
  end

  it("applies a half-open range to wall clocks and to instants", function()
    assert.equal("1", ids { range = range("wall", "2024-01-01", "2024-01-01 08:00:00") })
    assert.equal("2", ids { range = range("wall", "2024-01-01 08:00:00", nil, "+08:00") })
    assert.equal("1 2", ids { range = range("instant", "2024-01-01 08:00:00", nil, "+08:00") })
    assert.equal("1 2", ids { range = range("instant", "1900-01-01", "2200-01-01") })
  end)

  it("keeps a bound's nanoseconds", function()
    assert.equal("2", ids {
      range = range("wall", "2024-01-01 00:00:00.000000001", "2024-01-01 08:00:00.000000001"),
    })
  end)

  it("refuses a range on what is not a time", function()
    assert.equal("usage", support.failure(ids, { range = range("id", "2024-01-01") }).kind)
  end)

  it("keeps the user's SQL from reaching the rest of the statement", function()
    local late = range("wall", "2024-01-01 01:00:00")
    for _, where in ipairs { "id = 1 OR id = 2", "id < 3 -- it's )", "id < 3 # (", "id--1 < 4",
      [[label IN ('a);', "b", 'it\'s') /* ; */]] } do
      assert.equal("2", ids { where = where, range = late })
    end
    assert.same({ { "2", "b" } }, (support.rows(source, "t",
      { where = "id = 2", fields = { { sql = "id -- note" }, { column = "label" } } })))
  end)

  it("says what is wrong with the user's SQL", function()
    local faults = {
      ["id = 1) OR (id = 2"] = "closes nothing", ["(id = 1"] = "not closed",
      ["label = 'a"] = "not closed", ["id = 1 /* note"] = "not closed",
      ["id = 1;"] = "one expression", ["idd = 1"] = "Unknown column", ["id = ?"] = "outside quotes",
      ["id > 0 LIMIT 1"] = "syntax",
    }
    for sql, reason in pairs(faults) do
      for _, extra in ipairs { { where = sql }, { fields = { { sql = sql } } } } do
        local err = support.failure(source.check, source, support.selection(source, "t", extra))
        assert.same({ "usage", "source" }, { err.kind, err.side })
        assert.matches(reason, err.message)
      end
    end
  end)

  it("refuses an expression over several rows", function()
    local described = source:inspect({ "t" })[1]
    for _, sql in ipairs { "MAX(id)", "ROW_NUMBER() OVER ()" } do
      assert.equal("usage", support.failure(source.describe, source, described, sql).kind)
    end
  end)

  it("describes expressions", function()
    local described = source:inspect({ "t" })[1]
    for sql, type in pairs {
      ["price"] = { kind = "decimal", precision = 6, scale = 2 },
      ["price * 1e0"] = { kind = "float", bits = 64 },
      ["CONCAT(label, 'xy')"] = { kind = "text", max_chars = 12, max_bytes = 48 },
      ["wall + INTERVAL 1 DAY"] = { kind = "timestamp", digits = 6 },
      ["DATE(wall)"] = { kind = "date" },
      ["CAST(label AS BINARY(4))"] = { kind = "bytes", max_bytes = 4 },
    } do
      assert.same(type, source:describe(described, sql).type)
    end
  end)

  it("reads a quotient at the scale that it described", function()
    local sql = "(price - 32) / 1.8"
    local type = source:describe(source:inspect({ "t" })[1], sql).type
    local value = support.rows(source, "t", { fields = { { sql = sql } } })[1][1]
    assert.same({ "-16.944444", 6 }, { value, type.scale })
  end)
end)
