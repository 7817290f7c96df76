local databases = require "spec.support.databases"
local migration = require "spec.support.migration"

local source = databases.mysql()
source:run [[
SET sql_mode = '';
CREATE TABLE m01 (id INT PRIMARY KEY, installed DATE NOT NULL, serviced DATETIME NULL,
  ts DATETIME NOT NULL DEFAULT '2024-01-01');
INSERT INTO m01 (id, installed, serviced) VALUES (1, '2021-06-15', '2022-01-10 08:00:00'),
  (2, '0000-00-00', '0000-00-00 00:00:00'), (3, '2019-07-00', '2019-00-00 00:00:00'),
  (4, '2023-11-30', NULL);
CREATE TABLE m05 (id INT PRIMARY KEY, reply TEXT NOT NULL,
  ts DATETIME NOT NULL DEFAULT '2024-01-01') CHARSET = utf8mb4;
INSERT INTO m05 (id, reply) VALUES (1, 'ready'), (2, 'ack\0tail'), (3, 'done');
CREATE TABLE meter (id INT PRIMARY KEY, ts DATETIME NOT NULL, device VARCHAR(8), site VARCHAR(8),
  made DATETIME);
INSERT INTO meter VALUES (1, NOW(), 'a', 'north', '1900-01-01'), (2, NOW(), NULL, NULL, NULL),
  (3, '2001-01-01', 'c', 'south', NULL);
CREATE TABLE codes (id INT PRIMARY KEY, code VARCHAR(8) COLLATE utf8mb4_bin) CHARSET = utf8mb4;
INSERT INTO codes VALUES (1, 'ab'), (2, 'a\0b'), (3, 'c\0')]]

local SERIES = { "--engine", "timeseries", "--time", "ts", "--primary-tags", "device" }
local BOTH = 'tables = { "m01", "m05" }, defaults = { %s }'

local function changes(each)
  local counts = {}
  for _, change in ipairs(each.changed) do counts[change.column] = change.count end
  return counts
end

local function fixes(result)
  local by_code = {}
  for _, finding in ipairs(result.document.findings) do by_code[finding.code] = finding end
  return by_code
end

describe("zero dates and zero bytes are repaired and counted, into", function()
  for _, kind in ipairs(migration.TARGETS) do
    it(kind.name, function()
      local target = kind.open()
      local roles = kind.engine == "timeseries" and 'time = "ts", primary_tags = { "id" }, ' or ""
      local recipe = migration.recipe(
        BOTH:format(roles .. 'repair = { zero_dates = "null", zero_bytes = "remove" }'))
      local result = migration.expect(0, recipe, source, target, "--engine", kind.engine)
      assert.same({ 4, 4, 0, 0, 0, true }, migration.counts(result.tables.m01))
      assert.same({ installed = 2, serviced = 2 }, changes(result.tables.m01))
      assert.same({ reply = 1 }, changes(result.tables.m05))
      assert.same({ { "2" }, { "3" } },
        target:rows "SELECT id FROM m01 WHERE installed IS NULL AND serviced IS NULL ORDER BY id")
      assert.same({ { "ready" }, { "acktail" }, { "done" } },
        target:rows "SELECT reply FROM m05 ORDER BY id")
      assert.matches('Repair zero_bytes = "remove", in reply', result.stderr, 1, true)
      assert.matches("m05.reply: 1 value with zero bytes removed", result.stderr, 1, true)
    end)
  end
end)

describe("repairs", function()
  local function run(status, fields, target, ...)
    return migration.expect(status, migration.recipe(fields), source, target or databases.sqlite(),
      ...)
  end

  it("are named by each reject, and that line settles it", function()
    local rejected = run(4, BOTH:format "").tables
    assert.same({ 2, 1 }, { rejected.m01.rejected, rejected.m05.rejected })
    local line = migration.rejects(rejected.m05)[1].reason:match "{ table = .*"
    local repaired = run(0, 'tables = { "m05" }, ' .. line).tables
    assert.same({ reply = 1 }, changes(repaired.m05))
  end)

  it("come from the command line too, and a column's own choice wins", function()
    local target = databases.sqlite()
    run(0, BOTH:format 'columns = { installed = { repair = { zero_dates = "1999-12-31" } } }',
      target, "--repair", "zero_dates=null", "--repair", "zero-bytes=replace:_")
    assert.same({ { "1999-12-31", false, "ack_tail" } },
      target:rows "SELECT installed, serviced, reply FROM m01 JOIN m05 USING (id) WHERE id = 2")
    assert.matches("zero_dates", run(2, "", nil, "--repair", "zero_date=null").stderr)
  end)

  it("are not counted in a row that another column or the target rejects", function()
    local fields =
      'tables = { m01 = { columns = { installed = { repair = { zero_dates = "null" } } } } }'
    assert.same({}, changes(run(4, fields).tables.m01))
    local target = databases.sqlite()
    target:run "CREATE TABLE codes (id INTEGER PRIMARY KEY, code TEXT UNIQUE)"
    local codes = run(4, 'tables = { "codes" }', target, "--mode", "data",
      "--repair", "zero_bytes=remove").tables.codes
    assert.same({ 1, { code = 1 } }, { codes.rejected, changes(codes) })
  end)

  it("do not hide a change on the target", function()
    local target = databases.sqlite()
    target:run [[CREATE TABLE m05 (id INTEGER PRIMARY KEY, reply TEXT, ts TIMESTAMP(3));
      CREATE TRIGGER spoil AFTER INSERT ON m05
      BEGIN UPDATE m05 SET reply = reply || char(1) WHERE id = NEW.id; END]]
    local result = run(4, 'tables = { "m05" }', target, "--mode", "data",
      "--repair", "illegal_characters=remove", "--repair", "zero_bytes=remove")
    assert.is_false(result.tables.m05.verified)
  end)

  it("that cannot work are refused at planning", function()
    local cases = {
      ['m01 = { repair = { zero_dates = "2019-02-30" } }'] = "or a date such as",
      ['m01 = { repair = { zero_dates = "2019-02-03 08:00:00" } }'] = "time of day",
      ['m05 = { repair = { illegal_characters = { replace = "\\1" } } }'] = "U+0001",
      ['m05 = { columns = { id = { repair = { zero_bytes = "remove" } } } }'] = "not for a column",
    }
    for rules, expected in pairs(cases) do
      local said = run(2, "tables = { " .. rules .. " }").stderr:gsub("%s+", " ")
      assert.matches(expected, said, 1, true)
    end
  end)

  it("fill NULL tags and replace early dates", function()
    local target = databases.sqlite()
    local meter = run(0, [[tables = { meter = { tags = { "site" },
      columns = { made = { type = "TIMESTAMP(9)" } },
      repair = { null_tags = "none", early_dates = "1970-01-01" } } }]],
      target, table.unpack(SERIES)).tables.meter
    assert.same({ device = 1, site = 1, made = 1 }, changes(meter))
    assert.same({ { "none", "none" } }, target:rows "SELECT device, site FROM meter WHERE id = 2")
  end)

  it("are offered by the findings, as is --from for rows past the retention", function()
    local fields = 'retention = "30d", tables = { meter = { %s } }'
    local found = fixes(run(3, fields:format 'repair = { early_dates = "null" }', nil,
      table.unpack(SERIES)))
    assert.matches("older than the retention", found["unfit-expired"].message)
    assert.matches("--reject-unfit", found["unfit-null"].fix, 1, true)
    local from = found["unfit-expired"].fix:match "%-%-from ([^;]+)"
    local meter = run(0, fields:format "" .. ", " .. found["unfit-null"].fix:match "{[^;]+", nil,
      "--from", from, table.unpack(SERIES)).tables.meter
    assert.equal(2, meter.written)
  end)

  it("are offered for every faulty column of a row", function()
    local result = run(3, 'tables = { "meter" }', nil, "--engine", "timeseries", "--time", "made",
      "--primary-tags", "device")
    local counts = {}
    for _, finding in ipairs(result.document.findings) do
      if finding.code == "unfit-null" then counts[finding.column] = finding.count end
    end
    assert.same({ made = 2, device = 1 }, counts)
  end)
end)
