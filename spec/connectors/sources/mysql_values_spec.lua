local core = require "kdts.core"
local scratch = require "spec.support.scratch"
local support = require "spec.connectors.sources.support"

local function int(bits) return { kind = "int", bits = bits } end
local function text(chars, bytes) return { kind = "text", max_chars = chars, max_bytes = bytes } end
local function bytes(size) return { kind = "bytes", max_bytes = size } end
local function decimal(precision, scale)
  return { kind = "decimal", precision = precision, scale = scale }
end

local UNSIGNED = decimal(20, 0)
local WIDEST = ("9"):rep(35) .. "." .. ("9"):rep(30)
local POINT = "\\x110f00000101000000000000000000f03f0000000000000040"

-- A definition, its type, and values: SQL that is also the text read, or { SQL, text }.
local CASES = {
  { "TINYINT", int(16), "-128", "127" },
  { "TINYINT UNSIGNED", int(16), "255" },
  { "SMALLINT", int(16), "-32768", "32767" },
  { "SMALLINT UNSIGNED", int(32), "65535" },
  { "MEDIUMINT", int(32), "-8388608", "8388607" },
  { "MEDIUMINT UNSIGNED", int(32), "16777215" },
  { "INT", int(32), "-2147483648", "2147483647" },
  { "INT(8) ZEROFILL", int(64), "0", "42", "4294967295" },
  { "BIGINT", int(64), "-9223372036854775808", "9223372036854775807" },
  { "BIGINT UNSIGNED", UNSIGNED, "0", "9223372036854775808", "18446744073709551615" },
  { "BIT(1)", int(16), "0", "1" },
  { "BIT(63)", int(64), "49", "9223372036854775807" },
  { "BIT(64)", UNSIGNED, "18446744073709551615" },
  { "YEAR", int(16), "0", "1901", "2155" },
  { "DECIMAL(65,30)", decimal(65, 30), WIDEST, "-" .. WIDEST },
  { "DECIMAL(8,2) ZEROFILL", decimal(8, 2), "0.00", "0.50", "100.25" },
  { "DECIMAL(5) ZEROFILL", decimal(5, 0), "0", "70" },
  { "FLOAT", { kind = "float", bits = 32 }, { "3.402823466e38", "3.4028234663852886e+38" } },
  { "FLOAT(7,2)", { kind = "float", bits = 32 }, { "0.1", "0.10000000149011612" } },
  { "DOUBLE", { kind = "float", bits = 64 }, "5e-324", "-1.7976931348623157e+308" },
  { "DATE", { kind = "date" }, "'0001-01-01'", "'9999-12-31'", "'2023-02-31'", "'0000-00-00'" },
  { "DATETIME(6)", { kind = "timestamp", digits = 6 }, "'9999-12-31 23:59:59.999999'",
    "'1969-12-31 23:59:59.5'", "'2020-00-01 01:02:03.000004'" },
  { "TIMESTAMP NULL", { kind = "instant", digits = 0 }, "'0000-00-00 00:00:00'",
    { "'2038-01-19 03:14:07'", "2038-01-19 03:14:07+00:00" } },
  { "TIME(6)", { kind = "duration", digits = 6 }, "'-838:59:59'", "'838:59:58.999999'",
    "'-00:00:00.000001'", "'00:00:00'" },
  { "CHAR(4)", text(4, 16), "''", "'🌡'", { "'a '", "a" } },
  { "VARCHAR(4) CHARSET latin1", text(4, 12), "'a '", "'€?'" },
  { "VARCHAR(4) CHARSET ascii", text(4, 4), "'why?'" },
  { "VARCHAR(4) CHARSET utf16", text(4, 16), "'𠮷?'" },
  { "VARCHAR(4) CHARSET gb18030", text(4, 16), "'𠮷?\u{FFFD}'", only = "mysql" },
  { "VARCHAR(4) CHARSET cp932", text(4, 12), { "_cp932 X'87903F'", "≒?" } },
  { "TINYTEXT", text(255, 1020), "'" .. ("x"):rep(128) .. "'", "'" .. ("y"):rep(129) .. "'" },
  { "LONGTEXT", text(), { "REPEAT('é', 9e6)", ("é"):rep(9e6) } },
  { "BINARY(3)", bytes(3), { "X'FF'", "\\xff0000" } },
  { "VARBINARY(3)", bytes(3), { "X''", "\\x" }, { "X'0027'", "\\x0027" } },
  { "BLOB", bytes(65535), { "X'C328'", "\\xc328" } },
  { "LONGBLOB", bytes(), { "X'00'", "\\x00" } },
  { "ENUM('Up', 'it''s')", text(4, 16), "'Up'", { "2", "it's" }, { "'other'", "" } },
  { "SET('a', 'b')", text(3, 12), "''", "'a,b'" },
  { "JSON", { kind = "json" }, [['{"n": 18446744073709551615, "s": "🌡"}']], "'null'" },
  { "GEOMETRY", bytes(), { "ST_GeomFromText('POINT(1 2)', 3857)", POINT } },
  { "POINT", bytes(), { "ST_GeomFromText('POINT(1 2)', 3857)", POINT } },
  { "UUID", { kind = "uuid" }, "'123e4567-e89b-12d3-a456-426614174000'", only = "mariadb" },
  { "INET4", { kind = "inet" }, "'255.255.255.255'", only = "mariadb" },
  { "INET6", text(45, 45), "'2001:db8::1'", only = "mariadb" },
  { "VARCHAR(9) COMPRESSED", text(9, 36), "'squeezed'", only = "mariadb" },
  { "VECTOR(2)", bytes(8), { "STRING_TO_VECTOR('[1,2]')", "\\x0000803f00000040" }, only = "mysql" },
}

support.on_each_server(describe, pending, "values", function(new_database, is_mariadb)
  local database, source

  lazy_setup(function()
    database = new_database()
    database:run(scratch.read "spec/fixtures/mysql_hazards.sql")
    source = support.open(database)
  end)

  lazy_teardown(function() source:close() end)

  local function column(name, slot)
    local values = {}
    for index, row in ipairs((support.rows(source, name))) do
      values[index] = row[slot]
    end
    return values
  end

  for number, case in ipairs(CASES) do
    if case.only ~= (is_mariadb and "mysql" or "mariadb") then
      it("reads " .. case[1] .. ", as a column and as an expression", function()
        local name, tuples, expected = "t" .. number, { "(0, NULL)" }, { { false, false } }
        for index = 3, #case do
          local value = case[index]
          local read = value[2] or value:match "^'(.*)'$" or value
          tuples[#tuples + 1] = ("(%d, %s)"):format(index, value[1] or value)
          expected[#expected + 1] = { read, read }
        end
        database:run(("SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00';"
          .. "CREATE TABLE %s (id INT PRIMARY KEY, v %s); INSERT INTO %s VALUES %s"):format(
          name, case[1], name, table.concat(tuples, ", ")))
        local selection = support.selection(source, name,
          { fields = { { column = "v" }, { sql = "v" } } })
        assert.same(case[2], selection.table.columns[2].type)
        assert.same(expected, (support.read(source, selection)))
      end)
    end
  end

  it("M01: gives dates that are on no calendar as text", function()
    local rows, kinds = support.rows(source, "m01_zero_dates")
    assert.same({ "2", "0000-00-00", "0000-00-00 00:00:00" }, rows[2])
    assert.same({ "3", "2019-07-00", "2019-00-00 00:00:00" }, rows[3])
    assert.same({ { "int", "date", "timestamp" }, { "int", "text", "text" },
      { "int", "text", "text" }, { "int", "date", false } }, kinds)
  end)

  it("M02: keeps TINYINT(1) an integer", function()
    assert.same({ "0", "1", "2", "-1", "127", false }, column("m02_tinyint_one", 2))
    assert.equal("tinyint(1)", source:inspect({ "m02_tinyint_one" })[1].columns[2].native)
  end)

  it("M03: keeps every digit of unsigned values", function()
    assert.same({ "9223372036854775809", "18446744073709551615", "4294967295" },
      support.rows(source, "m03_unsigned")[3])
    assert.equal("9223372036854775810",
      source:inspect({ "m03_unsigned" })[1].columns[1].next_serial)
  end)

  it("M04: reads TIME as a duration", function()
    assert.same({ "07:15:00.25", "31:05:09", "-00:00:00.5", "838:59:59" },
      column("m04_durations", 2))
  end)

  it("M05: reads past a zero byte", function()
    assert.same({ "ready", "ack\0tail", "done" }, column("m05_nul_text", 2))
  end)

  it("M06: reads instants in UTC whatever the server's zone", function()
    database:run "SET GLOBAL time_zone = '+08:00'"
    finally(function() database:run "SET GLOBAL time_zone = DEFAULT" end)
    local eastern <close> = support.open(database)
    assert.same({ "2", "2024-03-10 07:30:00.123456+00:00", "2024-03-10 02:30:00.123456" },
      support.rows(eastern, "m06_zones")[2])
  end)

  it("M07: decodes each column's character set", function()
    assert.same({ "1", "€12 – “café”™", "三号泵房", "🌡 𠮷" },
      support.rows(source, "m07_charsets")[1])
  end)

  it("M08: reads names that need quoting", function()
    local selection = support.selection(source, "m08_Work Orders")
    assert.same({ { column = "OrderID" }, { column = "select" }, { column = 'bore 2"' },
      { column = "a`b" }, { column = "温度.max" } }, selection.fields)
    assert.equal("9", selection.table.columns[1].next_serial)
    assert.same({ "8", "no", "4", "5", "-3.25" }, support.read(source, selection)[2])
  end)

  it("M09: tells long names apart", function()
    assert.same({ { "1", "900", "100" } }, (support.rows(source, "m09_long_names")))
  end)

  it("M10: gives the stored bits of floats", function()
    assert.same({ "16777215", "116.39712524414062", "1234567.875" }, column("m10_floats", 2))
    assert.same({ "0.30000000000000004", "1.7976931348623157e+308", "2.2250738585072014e-308" },
      column("m10_floats", 3))
  end)

  local function refusals_and_rest(selection)
    local batch = core.batch(1)
    assert.is_true(source:read(selection):read(batch))
    local converter = core.converter { { slot = 1, rule = { kind = "text", nullable = true } } }
    return converter:convert(batch), batch
  end

  local unassigned = { cp1251 = "98", gbk = "A140", big5 = "A1C3" }
  unassigned.ascii = is_mariadb and "E9" or nil -- MySQL will not store it
  for charset, hex in pairs(unassigned) do
    it("refuses " .. charset .. " bytes that the server would replace", function()
      local name = charset .. "_text"
      database:run(("SET sql_mode = ''; CREATE TABLE %s (v VARCHAR(9) CHARSET %s);"
        .. "INSERT INTO %s VALUES ('what?'), (X'3F%s')"):format(name, charset, name, hex))
      for _, field in ipairs { { column = "v" }, { sql = "CONCAT(v, '')" } } do
        local refusals, batch = refusals_and_rest(
          support.selection(source, name, { fields = { field } }))
        assert.equal(1, #refusals)
        assert.matches("no character in its character set", refusals[1].reason)
        assert.equal("what?", (batch:text(1, 1)))
      end
    end)
  end

  it("reads every character set that the server has", function()
    local columns, values = {}, {}
    for index, row in ipairs(database:rows "SHOW CHARACTER SET WHERE Charset <> 'binary'") do
      columns[index], values[index] = ("c%d TEXT CHARSET %s"):format(index, row[1]), "a? z"
    end
    database:run(("CREATE TABLE every_set (%s); INSERT INTO every_set VALUES ('%s')"):format(
      table.concat(columns, ", "), table.concat(values, "', '")))
    assert.same({ values }, (support.rows(source, "every_set")))
  end)

  it("reads a BIT expression as its number", function()
    database:run "CREATE TABLE bits (b BIT(8)); INSERT INTO bits VALUES (49)"
    assert.same({ { "49" } },
      (support.rows(source, "bits", { fields = { { sql = "COALESCE(b)" } } })))
  end)
end)
