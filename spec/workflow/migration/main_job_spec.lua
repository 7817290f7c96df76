local databases = require "spec.support.databases"
local migration = require "spec.support.migration"

local SENSOR = [[
CREATE TABLE sensor (
  id BIGINT NOT NULL PRIMARY KEY, ts DATETIME(3) NOT NULL, device VARCHAR(16) NOT NULL,
  site VARCHAR(16) NOT NULL, temp DOUBLE NOT NULL, energy DECIMAL(12,3) NOT NULL, note TEXT);
INSERT INTO sensor SELECT seq, TIMESTAMP'2024-01-01 00:00:00' + INTERVAL seq*137000 MICROSECOND,
  CONCAT('dev-', seq%100), CONCAT('site-', seq%20), 20+10*SIN(seq), (seq*7919%100000000)/1000,
  IF(seq%5=0, NULL, CONCAT('it''s \\ 三 ', SHA1(seq))) FROM seq_1_to_3000]]

local TAGS = { "--time", "ts", "--primary-tags", "device", "--tags", "site" }

local function as_numbers(rows)
  for _, row in ipairs(rows) do
    row[3], row[4] = tonumber(row[3]), tonumber(row[4])
  end
  return rows
end

describe("MySQL into", function()
  local source = databases.mysql()
  source:run(SENSOR)
  local reader = source:as_new_user "s3cr@t/pw"
  local columns = "SELECT device, note, %s, energy FROM sensor ORDER BY id"
  local expected = as_numbers(source:rows(columns:format "temp"))

  for _, kind in ipairs(migration.TARGETS) do
    local recipe = kind.engine == "timeseries" and { "mysql_to_ts", table.unpack(TAGS) } or "mysql"
    local exact_temp = kind.system == "sqlite" and "printf('%!.20e', temp)" or "temp"

    it(kind.name .. " copies every value, and protects the table afterwards", function()
      local target = kind.open()
      local result = migration.expect(0, recipe, reader, target)
      assert.same({ 3000, 3000, 0, 0, 0, true }, migration.counts(result.tables.sensor))
      assert.same({ "builtin", "done" }, { result.document.via, result.document.status })
      assert.not_matches("s3cr", result.stdout .. result.stderr)
      local digits = kind.system == "kaiwudb" and "SET extra_float_digits = 3;" or ""
      assert.same(expected, as_numbers(target:rows(digits .. columns:format(exact_temp))))

      assert.matches("%-%-if%-exists", migration.expect(3, recipe, reader, target).stderr)
      migration.expect(0, recipe, reader, target, "--if-exists", "replace")
      assert.same({ { "3000" } }, target:rows "SELECT count(*) FROM sensor")
    end)

    it(kind.name .. " takes the schema and the rows in two runs", function()
      local target = kind.open()
      migration.expect(0, recipe, reader, target, "--mode", "schema")
      assert.same({ { "0" } }, target:rows "SELECT count(*) FROM sensor")
      local result = migration.expect(0, recipe, reader, target, "--mode", "data")
      assert.same({ 3000, 3000, 0, 0, 0, true }, migration.counts(result.tables.sensor))
    end)

    it(kind.name .. " appends one time range to another", function()
      local target, cut = kind.open(), "2024-01-01 00:02:17"
      local first = migration.expect(0, recipe, reader, target, "--time", "ts", "--to", cut)
      local second = migration.expect(0, recipe, reader, target, "--time", "ts", "--from", cut,
        "--if-exists", "append")
      assert.same({ 999, 2001 }, { first.tables.sensor.written, second.tables.sensor.written })
      assert.is_true(second.tables.sensor.verified)
    end)
  end

  it("KaiwuDB works for a user who is not an admin", function()
    local target = databases.kaiwudb "timeseries"
    migration.expect(0, { "mysql_to_ts", table.unpack(TAGS) }, reader, target:as_new_user())
    assert.same({ { "3000" } }, target:rows "SELECT count(*) FROM sensor")
  end)
end)
