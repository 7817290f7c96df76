local databases = require "spec.support.databases"
local data = require "kdts.base.data"
local planning = require "spec.support.kdts_planning"

local expect = planning.expect

local CRANE, SHIFT = "crane VARCHAR(128) NOT NULL", "shift INT4"

local function lifts(tags, primary, changes)
  local statement = "CREATE TABLE lifts (at TIMESTAMPTZ NOT NULL, tons FLOAT8) TAGS (%s) "
    .. "PRIMARY TAGS (%s)"
  return data.overlay({
    recipe = [[engine = "timeseries",
      defaults = { time = "at", primary_tags = { "crane" }, tags = { "shift" } }]],
    tables = { planning.table("lifts", {
      { "at", "DATETIME(6)" }, { "crane", "VARCHAR", strLength = 300 },
      { "shift", "INT", nullAble = false }, { "tons", "DOUBLE" },
    }) },
    ddl = { lifts = statement:format(table.concat(tags, ", "), primary) },
  }, changes)
end

describe("tags through KDTS", function()
  it("are marked so that KDTS has no reason to change them", function()
    local result = expect(0, lifts({ CRANE, SHIFT }, "crane"))
    local marks = {}
    for name, column in pairs(planning.sent_columns(result, "lifts")) do
      marks[name] = { column.isTs, column.isTag, column.isPrimaryTag, column.nullAble }
    end
    assert.same({
      at = { true, false, false, false }, crane = { false, true, true, false },
      shift = { false, true, false, true }, tons = { false, false, false, true },
    }, marks)
    assert.is_true(result.sent.preview.isTimeSeries)
    assert.equal("at", result.findings["time-precision"].column)
    assert.equal("TIMESTAMPTZ(3)", result.plan.tables[1].columns[1].type)
  end)

  it("block the plan when a primary tag is binary", function()
    local binary = planning.table("lifts", {
      { "at", "DATETIME(3)" }, { "crane", "VARBINARY", strLength = 16 },
      { "shift", "INT", nullAble = false }, { "tons", "DOUBLE" },
    })
    local result = expect(3, lifts({ CRANE, SHIFT }, "crane", { tables = { binary } }))
    assert.equal("crane", result.findings["binary-tag"].column)
  end)

  it("block the plan when the table is skipped, or a type is not KaiwuDB's", function()
    assert.is_true(expect(3, lifts({}, "", { ddl = {} })).findings["table-skipped"].blocks)
    local result = expect(3, lifts({ CRANE, "shift LONG" }, "crane"))
    assert.equal("shift", result.findings["type-refused"].column)
  end)

  it("that the preview refuses give KDTS's words and the fix, and no plan", function()
    for code, hint in pairs { [3004] = "at most 128", [3005] = "Rename", [3006] = "never NULL" } do
      local refusal = { code = code, message = "not these tags" }
      local result = expect(1, lifts({}, "", { refusal = refusal }))
      assert.matches("not these tags.*" .. hint .. ".*no run to resume", result.text)
      assert.matches(tostring(code), result.text)
      assert.is_nil(result.plan)
    end
  end)

  it("show a promotion, and block a demotion that cannot be checked", function()
    local findings = expect(3, lifts({ CRANE, SHIFT .. " NOT NULL" }, "shift")).findings
    local promoted, demoted = findings["tag-promoted"], findings["tag-demoted"]
    assert.same({ "shift", false }, { promoted.column, promoted.blocks })
    assert.same({ "crane", true }, { demoted.column, demoted.blocks })
  end)
end)

describe("a source that this machine reads too", function()
  local function planned(status, rows)
    local source = databases.mysql()
    source:run("CREATE TABLE lifts (at DATETIME(6), crane VARCHAR(300), shift INT NOT NULL, "
      .. "tons DOUBLE); INSERT INTO lifts VALUES " .. rows)
    local target = databases.kaiwudb "timeseries"
    return expect(status, lifts({ "crane VARCHAR(4) NOT NULL", SHIFT }, "crane",
      { source = source.url, target = target.url, named = target.name }))
  end

  local function blocked_column(result)
    for _, finding in ipairs(result.plan.findings) do
      if finding.blocks then return finding.column end
    end
  end

  it("lets a narrowed type pass if the data fits", function()
    local result = planned(0, "('2024-01-01 00:00:00.123', 'abcd', 1, 2)")
    assert.equal("crane", result.findings["type-narrowed"].column)
    assert.same({}, result.plan.kdts.unchecked)
  end)

  it("blocks on a value that is too long or too fine, and on a NULL primary tag", function()
    assert.equal("crane", blocked_column(planned(3, "('2024-01-01', 'abcde', 1, 2)")))
    assert.equal("at", blocked_column(planned(3, "('2024-01-01 00:00:00.1234', 'a', 1, 2)")))
    assert.equal("crane", blocked_column(planned(3, "('2024-01-01', NULL, 1, 2)")))
  end)

  it("blocks on rows that would overwrite each other", function()
    planned(3, "('2024-01-01', 'a', 1, 2), ('2024-01-01', 'a', 1, 3)")
  end)

  it("blocks on microseconds that the column would hold and DataX would not", function()
    local source = databases.mysql()
    source:run "CREATE TABLE t (at DATETIME(6)); INSERT INTO t VALUES ('2024-01-01 00:00:00.1234')"
    assert.equal("at", blocked_column(expect(3, {
      source = source.url,
      tables = { planning.table("t", { { "at", "DATETIME" } }) },
      ddl = { t = "CREATE TABLE t (at TIMESTAMP(6))" },
    })))
  end)
end)

describe("tags that the source marks", function()
  local RANGE = { "--engine", "timeseries", "--from", "2024-01-01", "--to", "2024-02-01" }

  local function swell(status, tags, primary, ...)
    local columns = { { "_time", "TIMESTAMP", columnName = "ts", isTs = true }, { "m", "FLOAT" } }
    local definitions = {}
    for index, name in ipairs(tags) do
      columns[#columns + 1] = { name, "STRING", isTag = true }
      definitions[index] = name .. " VARCHAR"
    end
    local statement = "CREATE TABLE swell (ts TIMESTAMPTZ, m FLOAT8) TAGS (%s) PRIMARY TAGS (%s)"
    return expect(status, {
      source = planning.far("influxdb", "plant"),
      tables = { planning.table("swell", columns) },
      ddl = { swell = statement:format(table.concat(definitions, ", "), primary) },
    }, table.unpack(data.join(RANGE, { ... })))
  end

  it("become the primary tags, and _time becomes ts", function()
    local result = swell(0, { "a", "b" }, "a, b")
    local mapping = result.plan.tables[1].kdts.mapping
    assert.is_true(planning.sent_columns(result, "swell").b.isPrimaryTag)
    assert.same({ "_time,m,a,b", "ts,m,a,b" }, { mapping.source.column, mapping.target.column })
    assert.is_nil(result.findings["series-merge"])
  end)

  it("do not merge series unless the user names the primary tags", function()
    local five = { "a", "b", "c", "d", "e" }
    assert.matches("only in e ", swell(3, five, "a, b, c, d").findings["series-merge"].message)
    local result = swell(0, five, "e", "--primary-tags", "e")
    assert.is_false(result.findings["series-merge"].blocks)
    assert.is_true(planning.sent_columns(result, "swell").a.isTag)
  end)
end)
