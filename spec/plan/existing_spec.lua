local data = require "kdts.base.data"
local support = require "spec.plan.support"

local SOURCE = support.table("t", { "at datetime(6)", "device int(11)", "value double" })
local ROLES = { time = "at", primary_tags = { "device" } }
local APPEND = { if_exists = "append" }

local function column(name, type, role, more)
  local found = { name = name, type = type, stored_type = type, role = role }
  return data.overlay(found, { nullable = role == "value", has_default = false }, more)
end

local function existing(more)
  return data.overlay({
    empty = false,
    columns = {
      column("at", "TIMESTAMPTZ(3)", "time"),
      column("value", "FLOAT8", "value"),
      column("device", "INT4", "primary_tag"),
    },
  }, more)
end

local function plan(options, found, rules, database)
  local catalog = { tables = { SOURCE }, existing = { t = found }, database = database }
  return support.plan({ engine = "timeseries", defaults = rules }, options, catalog)
end

local function blocking(made)
  return support.rows(support.findings(made, "blocks", true), "code", "column")
end

describe("a table that exists", function()
  for _, case in ipairs {
    { { yes = true }, existing(), "refuse", "table-exists" },
    { {}, existing { empty = true }, "refuse", "table-exists" },
    { { mode = "schema" }, existing(), "refuse", "table-exists" },
    { { if_exists = "replace" }, existing(), "replace" },
    { { if_exists = "replace" }, nil, "create" },
    { APPEND, existing(), "append" },
    { APPEND, nil, "create" },
    { { mode = "data" }, existing { empty = true }, "append" },
    { { mode = "data" }, existing(), "refuse", "table-exists" },
    { { mode = "data", if_exists = "append" }, existing(), "append" },
    { { mode = "data" }, nil, "refuse", "table-missing" },
  } do
    local options, found, action, code = table.unpack(case, 1, 4)
    local state = not found and "missing" or found.empty and "empty" or "filled"
    it(("%s, %s, %s: %s"):format(state, options.mode, options.if_exists, action), function()
      local made = plan(options, found, ROLES)
      local planned = made.tables[1]
      assert.equal(action, planned.action)
      assert.same({ code }, blocking(made))
      assert.equal(action == "replace", #planned.ddl.drop > 0)
      assert.equal(action == "replace" or action == "create", #planned.ddl.create > 0)
    end)
  end

  it("gives its own roles and types, and nothing is rounded into them", function()
    local made = plan(APPEND, existing())
    local columns = made.tables[1].columns
    assert.same({ "at time TIMESTAMPTZ(3)", "value value FLOAT8", "device primary_tag INT4" },
      support.rows(columns, "name", "role", "type"))
    assert.equal(3, columns[1].rule.digits)
    assert.is_nil(columns[1].rule.may_round)
    assert.equal("at", support.findings(made, "code", "type-differs")[1].column)
  end)

  it("gives its roles by its key on a rehearsal target", function()
    local found = existing { key = { "at", "device" } }
    for _, each in ipairs(found.columns) do each.role = nil end
    local options = { if_exists = "append", target = "postgresql://u@h/d" }
    assert.same({ "time", "value", "primary_tag" },
      support.rows(plan(options, found).tables[1].columns, "role"))
    found.key = nil
    assert.same({ "role-differs" }, blocking(plan(options, found)))
  end)

  it("blocks the plan where it does not fit", function()
    assert.same({ "role-differs device" },
      blocking(plan(APPEND, existing(), { tags = { "device" } })))
    assert.same({ "column-missing x" }, blocking(plan(APPEND, existing(), { add = { x = 1 } })))
    assert.same({ "column-unfilled device" },
      blocking(plan(APPEND, existing(), { columns = { device = false } })))
    assert.same({ "type-differs device" },
      blocking(plan(APPEND, existing(), { types = { int = "INT8" } })))
    local found = existing()
    found.columns[2] = column("value", "TIMESTAMP(3)", "value")
    assert.same({ "type-differs value" }, blocking(plan(APPEND, found)))
  end)

  it("keeps its retention, and the plan says so", function()
    local made = plan(APPEND, existing { retention_s = 86400 * 30 }, { retention = "1y" })
    assert.is_nil(made.tables[1].retention)
    assert.matches("30 days", support.findings(made, "code", "retention")[1].message)
    assert.equal(1, #support.findings(made, "code", "setting-unused"))
  end)
end)

describe("the target database", function()
  local function with(database, options) return plan(options, nil, ROLES, database) end

  it("is created only if it is missing", function()
    assert.same({}, with({ exists = true, engine = "timeseries" }).database_ddl)
    assert.matches('TS DATABASE .*"plant" RETENTIONS 90d',
      with({ exists = false, can_create = true }, { retention = "90d" }).database_ddl[1])
  end)

  it("blocks the plan if it is of the other engine, or cannot be created", function()
    assert.same({ "database-engine" }, blocking(with { exists = true, engine = "relational" }))
    assert.same({ "database-missing" }, blocking(with { exists = false, can_create = false }))
  end)
end)
