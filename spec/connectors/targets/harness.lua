-- Plans, fills and reads tables as the workflow does, without a source.
local core = require "kdts.core"
local databases = require "spec.support.databases"
local dialects = require "kdts.rules.dialects"
local errors = require "kdts.base.errors"
local targets = require "kdts.connectors.targets"
local url = require "kdts.base.url"

local harness = {}

local Site = {}
Site.__index = Site

---A fresh database with a target open on it.
function harness.site(scheme, engine)
  local database = databases[scheme](engine)
  local site = { scheme = scheme, engine = engine, database = database, opened = {} }
  site.dialect = dialects.get(scheme, engine)
  site.target = setmetatable(site, Site):open(database.url)
  return site
end

function Site:open(address)
  local target = targets.open(url.parse(address), self.engine)
  table.insert(self.opened, target)
  return target
end

function Site:close()
  for _, target in ipairs(self.opened) do
    target:close()
  end
end

Site.__close = Site.close

---Columns are { name, type, role }. Rows begin with a time and an id, which are the table's key.
function Site:plan(name, columns)
  local series = self.engine == "timeseries"
  local id = { name = "id", type = "INT4", role = series and "primary_tag" or "value", slot = 2 }
  local plan = {
    name = name, source_name = name, action = "create", width = #columns + 2,
    columns = { { name = "at", type = "TIMESTAMPTZ(3)", role = series and "time" or "value" } },
    primary_key = not series and { "id", "at" } or nil,
    indexes = {}, foreign_keys = {}, checks = {},
  }
  plan.columns[1].slot = 1
  local tags = { id }
  for index, column in ipairs(columns) do
    local role = column[3] or "value"
    table.insert(role == "value" and plan.columns or tags, {
      name = column[1], type = column[2], role = role, slot = index + 2,
      nullable = role ~= "primary_tag",
    })
  end
  table.move(tags, 1, #tags, #plan.columns + 1, plan.columns)
  for _, column in ipairs(plan.columns) do
    column.nullable = column.nullable or false
    self.dialect.bind(column)
  end
  return plan
end

function Site:create(name, columns, target)
  local plan = self:plan(name, columns)
  for _, sql in ipairs(self.dialect.table_ddl(plan).create) do
    (target or self.target):execute(sql)
  end
  return plan
end

harness.AT = "2024-01-31 08:00:00+00:00"

local function converter(plan, slot_of)
  local columns = {}
  for index, column in ipairs(plan.columns) do
    columns[index] =
      { slot = slot_of(column, index), rule = column.rule, epoch_digits = column.epoch_digits }
  end
  return core.converter(columns)
end

local function planned_slot(column) return column.slot end

local function position(_, index) return index end

---A converted batch of rows, each given as { id, values... }, and the refusals.
function harness.convert(plan, rows)
  local batch = core.batch(plan.width, #rows + 1, 1 << 30)
  for _, row in ipairs(rows) do
    batch:add(table.move(row, 1, plan.width - 1, 2, { row.at or harness.AT }))
  end
  return batch, converter(plan, planned_slot):convert(batch)
end

function harness.batch(plan, rows)
  local batch, refusals = harness.convert(plan, rows)
  assert(#refusals == 0, refusals[1] and refusals[1].reason)
  return batch
end

---Returns the data error, if there is one.
function harness.write(target, plan, rows, options)
  return target:writer(plan, options):write(harness.batch(plan, rows), 1, #rows)
end

local function add_texts(by_id, plan, batch, slot_of)
  for row = 1, #batch do
    local texts = {}
    for index, column in ipairs(plan.columns) do
      texts[column.slot] = batch:text(row, slot_of(column, index)) or false
    end
    local id = tonumber(texts[2])
    assert(not by_id[id], "a row came twice")
    by_id[id] = table.move(texts, 3, plan.width, 1, {})
  end
  return by_id
end

---A batch's values as text by id, with false for NULL.
function harness.texts(plan, batch)
  return add_texts({}, plan, batch, planned_slot)
end

---The table in the same form, read in small batches through the converter.
function harness.read(target, plan)
  local cursor, batch, by_id = target:read(plan), core.batch(#plan.columns, 3), {}
  local convert = converter(plan, position)
  while cursor:read(batch) do
    local refusal = convert:convert(batch)[1]
    assert(not refusal, refusal and table.concat { refusal.reason, ": ", refusal.column })
    add_texts(by_id, plan, batch, position)
  end
  return by_id
end

---The error that `action` must raise.
function harness.failure(action, ...)
  local ok, err = errors.try(action, ...)
  assert(not ok, "no error was raised")
  return err
end

return harness
