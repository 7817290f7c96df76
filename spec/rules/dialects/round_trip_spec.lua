-- The extremes of each source type, through its default type, into a target and back.
local core = require "kdts.core"
local databases = require "spec.support.databases"
local dialects = require "kdts.rules.dialects"
local plans = require "spec.rules.dialects.plans"
local targets = require "kdts.connectors.targets"
local types = require "kdts.rules.types"
local url = require "kdts.base.url"

local WIDEST = "-" .. ("9"):rep(35) .. "." .. ("9"):rep(30)

-- A source type, and two values as text that must come back.
local SAMPLES = {
  { { kind = "bool" }, "true", "false" },
  { { kind = "int", bits = 64 }, "-9223372036854775808", "9223372036854775807" },
  { { kind = "float", bits = 64 }, "-0", "Infinity" },
  { { kind = "float", bits = 32 }, "16777215", "116.39712524414062" },
  { { kind = "decimal", precision = 15, scale = 2 }, "-9999999999999.99", "0.01" },
  { { kind = "decimal", precision = 20, scale = 0 }, "18446744073709551615", "0" },
  { { kind = "decimal", precision = 65, scale = 30 }, WIDEST, "0." .. ("0"):rep(29) .. "1" },
  { { kind = "text", max_chars = 3 }, "𠮷𠮷𠮷", "01 " },
  { { kind = "json" }, '{"b": 1,  "a": 1.0, "b": 2}', "1e2" },
  { { kind = "date" }, "0001-01-01", "9999-12-31" },
  { { kind = "timestamp", digits = 6 }, "1000-01-01 00:00:00.000001", "2969-12-31 23:59:59.5" },
  { { kind = "instant", digits = 9 }, "1970-01-01 00:00:00.000000001+00:00",
    "2262-01-01 00:00:00+00:00" },
  { { kind = "duration", digits = 6 }, "-838:59:59.999999", "31:05:09" },
  { { kind = "time", digits = 6 }, "00:00:00.000001", "24:00:00" },
}

local function sample_plan(engine)
  local plan = { name = "t", columns = {} }
  for slot, sample in ipairs(SAMPLES) do
    local type_name = types.choose(sample[1], { engine = engine, role = "value" })
    plan.columns[slot] = plans.column("c" .. slot, type_name, { slot = slot })
  end
  if engine == "timeseries" then
    local slot = #SAMPLES
    local time = { role = "time", nullable = false, slot = slot + 1 }
    local tag = { role = "primary_tag", nullable = false, slot = slot + 2 }
    table.insert(plan.columns, plans.column("ts", "TIMESTAMPTZ(3)", time))
    table.insert(plan.columns, plans.column("k", "INT4", tag))
  end
  return plan
end

for _, scheme in ipairs { "postgresql", "sqlite" } do
  for _, engine in ipairs { "relational", "timeseries" } do
    it(("default types give every value back on %s, %s"):format(scheme, engine), function()
      local plan = sample_plan(engine)
      local ddl = plans.ddl(dialects.get(scheme, engine), plan)
      local target = targets.open(url.parse(databases[scheme]().url), engine)
      finally(function() target:close() end)
      target:execute(ddl.create[1])

      local batch = core.batch(#plan.columns)
      for number = 1, 2 do
        local row = { [#SAMPLES + 1] = "2024-01-01", [#SAMPLES + 2] = number }
        for slot, sample in ipairs(SAMPLES) do
          row[slot] = sample[number + 1]
        end
        batch:add(table.move(row, 1, #plan.columns, 1, {}))
      end
      local converter = core.converter(plan.columns)
      assert.same({}, converter:convert(batch))
      target:begin()
      assert.is_nil(target:writer(plan):write(batch, 1, 2))
      target:commit()

      assert.is_true(target:read(plan):read(batch))
      assert.same({}, converter:convert(batch))
      for slot, sample in ipairs(SAMPLES) do
        assert.same({ sample[2], sample[3] }, { batch:text(1, slot), (batch:text(2, slot)) })
      end
    end)
  end
end
