-- Holds the rules to the verdicts of a real KWDB 3.2.1.
local cjson = require "cjson"
local core = require "kdts.core"
local dialects = require "kdts.rules.dialects"
local periods = require "kdts.rules.periods"
local rules = require "kdts.rules"

local kaiwudb = dialects.get("kaiwudb", "timeseries")

-- Refusals that no plan can express, by a piece of the statement or of the server's message.
local INEXPRESSIBLE = {
  ["already exists"] = "depends on the server's state",
  ["can not create"] = "a plan has one engine for its database and its tables",
  ["5d RETENTIONS 90d"] = "the dialect fixes the order of clauses",
  ["PRIMARY TAGS (level)"] = "a column has one role",
  [", comment VARCHAR"] = "every name is quoted",
  ["(unit) PARTITION INTERVAL"] = "only a database has a partition interval",
  ["WITH HASH(50001)"] = "a plan has no hash count",
}

local function is_inexpressible(case)
  local text = case.accepted and "" or case.sql .. case.message
  for piece in pairs(INEXPRESSIBLE) do
    if text:find(piece, 1, true) then
      return true
    end
  end
  return false
end

local function take_name(text)
  local name, rest = text:match '^%s*"(.-)"(.*)$'
  if name then
    return name, rest
  end
  return text:match "^%s*([%w_]+)(.*)$"
end

local function add_column(plan, definition, role)
  local name, rest = take_name(definition)
  local function take(pattern)
    local found = rest:match(pattern)
    rest = rest:gsub(pattern, "")
    return found
  end
  local column = { name = name, role = role, comment = take " COMMENT '(.*)'" }
  local default = take " DEFAULT (.*)"
  column.default = default
    and { original = default, value = default:match "^%d+$" or default:match "^'(.*)'$" }
  column.nullable = not take " NOT NULL"
  plan.primary_key = take " PRIMARY KEY" and { name } or plan.primary_key
  if take " UNIQUE" then
    table.insert(plan.indexes, { name = name, unique = true, columns = { { name = name } } })
  end
  local condition = take " CHECK (%b())"
  if condition then
    table.insert(plan.checks, { name = name, expression = { condition } })
  end
  column.next_serial = take "BIGSERIAL" and "1"
  column.type = column.next_serial and "INT8" or rest:match "^%s*(.*)$"
  table.insert(plan.columns, column)
end

local function items(bracketed)
  return (bracketed:sub(2, -2) .. ", "):gmatch "(.-), "
end

local function table_plan(sql)
  local name, rest = take_name(sql:match "^CREATE TABLE %a+%.(.*)$")
  local columns, tags, tail = rest:match "^ (%b()) TAGS (%b())(.*)$"
  local plan = { name = name, columns = {}, indexes = {}, foreign_keys = {}, checks = {} }
  plan.retention, plan.comment = tail:match "RETENTIONS (%w+)", tail:match "COMMENT = '(.-)'"
  local primary = {}
  for tag in items(tail:match "PRIMARY TAGS (%b())" or "()") do
    primary[tag] = true
  end
  for definition in items(columns) do
    add_column(plan, definition, #plan.columns == 0 and "time" or "value")
  end
  for definition in items(tags) do
    local tag = take_name(definition)
    add_column(plan, definition, primary[tag] and "primary_tag" or "tag")
    primary[tag] = nil
  end
  return plan
end

-- A plan passes if it has no fault and its DDL leaves nothing out.
local function table_objections(sql)
  local plan = table_plan(sql)
  local faults = rules.check(plan, "timeseries")
  if #faults > 0 then
    return faults
  end
  for _, column in ipairs(plan.columns) do
    kaiwudb.bind(column)
  end
  return select(2, kaiwudb.table_ddl(plan))
end

local function database_objections(sql)
  local name = take_name((sql:match "DATABASE (.*)$"):gsub("^IF NOT EXISTS", ""))
  local dialect = dialects.get("kaiwudb", sql:find "^CREATE TS" and "timeseries" or "relational")
  local objections = { (dialect.check_name(name, "database")) }
  for key, words in pairs { retention = "RETENTIONS", partition_interval = "PARTITION INTERVAL" } do
    local text = sql:match(words .. " (%w+)")
    if text then objections[#objections + 1] = select(2, periods[key](text)) end
  end
  return objections
end

local cases = {}
for line in io.lines "spec/fixtures/kaiwudb/ddl-cases.jsonl" do
  cases[#cases + 1] = cjson.decode(line)
end

describe("the recorded verdict on", function()
  local compared, passed_over = 0, 0
  for number, case in ipairs(cases) do
    if is_inexpressible(case) and case.sql:find "^CREATE" then
      passed_over = passed_over + 1
    elseif case.sql:find "^CREATE" then
      compared = compared + 1
      it(("line %d, %s"):format(number, case.sql:match "^[^(]*"), function()
        local judge = case.sql:find "^CREATE TABLE" and table_objections or database_objections
        local objections = judge(case.sql)
        assert.equal(case.accepted and 0 or 1, #objections, cjson.encode(objections))
        if type(objections[1]) == "table" then
          assert.matches("[=-]", objections[1].fix) -- a recipe line or an option
        end
      end)
    end
  end

  it("all CREATE statements is compared, but for the nine that no plan can express", function()
    assert.same({ 62, 9 }, { compared, passed_over })
  end)
end)

-- The other INSERT cases are about how a statement is spelt, which is the writer's business.
describe("the recorded verdict on the value in", function()
  local function column_of(table_name, column_name)
    for _, case in ipairs(cases) do
      if case.sql:find("CREATE TABLE plant." .. table_name .. " ", 1, true) then
        for _, column in ipairs(table_plan(case.sql).columns) do
          if column.name == column_name then
            kaiwudb.bind(column)
            return column
          end
        end
      end
    end
  end

  -- A piece of the statement, the column, and the value as a source would give it.
  for _, insert in ipairs {
    { "-32768, 1)", "steps", -32768 },
    { " 32768, 2)", "steps", 32768 },
    { "4.5, 3)", "steps", 4.5 },
    { "3.4028235e+38", "load4", 0x1.fffffep127 },
    { "'t', 8)", "ok", "t" },
    { "6, 9)", "ok", 6 },
    { "'水泵', 10)", "code", "水泵" },
    { "'水泵房', 11)", "code", "水泵房" },
    { "'水泵房', 12)", "label", "水泵房" },
    { "x04', 14)", "raw", "\1\2\3\4" },
    { "VALUES (1, 40)", "taken", nil },
    { "31556995200001", "taken", "2970-01-01 00:00:00.001" },
    { "1969-12-31", "taken", "1969-12-31 23:59:59+00" },
  } do
    it(insert[1], function()
      local found
      for _, case in ipairs(cases) do
        found = found or case.sql:find(insert[1], 1, true) and case
      end
      local column = column_of(found.sql:match "^INSERT INTO plant%.(%w+)", insert[2])
      local batch = core.batch(1)
      batch:add { insert[3] }
      local refusals = core.converter({ { slot = 1, rule = column.rule } }):convert(batch)
      assert.equal(found.accepted and 0 or 1, #refusals)
    end)
  end
end)
