local core = require "kdts.core"
local infer = require "kdts.connectors.source.infer"
local support = require "spec.plan.support"
local types = require "kdts.rules.types"

local function column_of(values, options)
  local batch, profile = core.batch(1), core.profile(1)
  for _, value in ipairs(values) do batch:add { value } end
  batch:add {}
  profile:add(batch)
  return infer.types(profile, options)[1]
end

describe("inference", function()
  for _, case in ipairs {
    { "INT8", "INT8", "1", "-20" },
    { "TEXT", "VARCHAR(65534)", "417", "00417" },
    { "TEXT", "VARCHAR(65534)", "12E3" },
    { "TEXT", "VARCHAR(65534)", "+4930123" },
    { "TEXT", "VARCHAR(65534)", "1", "true" },
    { "TEXT", "VARCHAR(65534)" },
    { "DECIMAL", "FLOAT8", "12.50", "3", "1e-05" },
    { "DECIMAL", "VARCHAR(65534)", "0.1234567890123456789" },
    { "DECIMAL", "VARCHAR(65534)", 0.5, 9007199254740993 },
    { "FLOAT8", "FLOAT8", 0.5, 2 },
    { "BOOL", "BOOL", "TRUE", "false" },
    { "TIMESTAMP(6)", "TIMESTAMP(6)", "2024-01-31", "2024-01-31 08:00" },
    { "TEXT", "TIMESTAMPTZ(9)", "2024-01-31T08:00:00.123456789Z" },
    { "TEXT", "VARCHAR(65534)", "2024-01-31 08:00", "2024-01-31T08:00:00Z" },
    { "TEXT", "VARCHAR(65534)", "01/02/2024" },
  } do
    it(("gives %s or %s for: %s"):format(case[1], case[2], table.concat(case, ", ", 3)), function()
      local found = column_of({ table.unpack(case, 3) }, { parse_text = true }).type
      assert.equal(case[1], types.choose(found, { engine = "relational" }))
      assert.equal(case[2], types.choose(found, { engine = "timeseries" }))
    end)
  end

  it("leaves text alone unless asked", function()
    assert.equal("text", column_of({ "1" }).type.kind)
  end)

  it("is shown in the plan, with the rows that were seen", function()
    local source, column = support.table("t", {}), column_of { 1, 2 }
    source.columns[1], column.name = column, "n"
    local plan = support.plan({}, nil, { tables = { source } })
    assert.matches("1 column.* inferred from 3 rows",
      support.findings(plan, "code", "types-inferred")[1].message)
  end)

  it("takes no later code for a number", function()
    local source, column = support.table("t", {}), column_of({ "1" }, { parse_text = true })
    source.columns[1], column.name = column, "n"
    local planned = support.plan({}, nil, { tables = { source } }).tables[1].columns
    local batch = core.batch(1)
    for _, text in ipairs { "12E3", "+49", "007", "-7" } do batch:add { text } end
    assert.equal(3, #core.converter(planned):convert(batch))
    assert.equal("-7", batch:text(1, 1))
  end)
end)
