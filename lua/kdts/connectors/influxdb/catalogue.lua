-- Measurements as tables.
local data = require "kdts.base.data"
local influxql = require "kdts.connectors.influxdb.influxql"
local layout = require "kdts.connectors.series.layout"

local catalogue = {}

-- The float comes first, since it tells which of the other numbers is the true one.
local TYPE_ORDER = { "float", "integer", "unsigned", "boolean", "string" }
local TYPES = {
  float = { reading = "float", type = { kind = "float", bits = 64 } },
  integer = { reading = "int", type = { kind = "int", bits = 64 } },
  unsigned = { reading = "int", type = { kind = "decimal", precision = 20, scale = 0 } },
  boolean = { reading = "bool", type = { kind = "bool" } },
  string = { reading = "text", type = { kind = "text" } },
}
local EXACT_IN_FLOAT = 1 << 53

---@param link kdts.InfluxLink
---@return string[] names of the retention policies, the default first
function catalogue.policies(link)
  local names = {}
  for _, row in ipairs(influxql.rows(link, "SHOW RETENTION POLICIES")) do
    table.insert(names, row[5] == true and 1 or #names + 1, row[1])
  end
  return names
end

---@param link kdts.InfluxLink
---@param policies string[]
---@return table<string, { policy: string, name: string }> by the name of the table
function catalogue.measurements(link, policies)
  local found = {}
  for index, policy in ipairs(policies) do
    local seen = {}
    for _, row in ipairs(influxql.rows(link,
      ("SHOW FIELD KEYS FROM %s./.*/"):format(influxql.quote(policy)))) do
      if not seen[row.name] then
        local name = layout.free_name(index == 1 and row.name or policy .. "." .. row.name,
          function(taken) return found[taken] end)
        seen[row.name], found[name] = true, { policy = policy, name = row.name }
      end
    end
  end
  return found
end

---@param link kdts.InfluxLink
---@param measurement kdts.Measurement
---@return table<string, table<string, true>> types by field; each shard may have another
function catalogue.fields(link, measurement)
  local fields = {}
  for _, row in ipairs(influxql.rows(link, "SHOW FIELD KEYS" .. influxql.from(measurement))) do
    fields[row[1]] = data.overlay(fields[row[1]], { [row[2]] = true })
  end
  return fields
end

---@param link kdts.InfluxLink
---@param measurement kdts.Measurement
---@param key string
---@return boolean
local function fits_floats(link, measurement, key)
  local field = data.overlay(measurement, { items = { { key = key, type = "float" } } })
  for _, form in ipairs { "min(%s)", "max(%s)" } do
    local row = influxql.rows(link, influxql.select(field, form, {}))[1]
    if row and math.abs(tonumber(tostring(row[2])) or math.huge) >= EXACT_IN_FLOAT then
      return false
    end
  end
  return true
end

---@param link kdts.InfluxLink
---@param measurement kdts.Measurement gains the field's items
---@param columns kdts.SeriesColumns
---@param key string
---@param types table<string, true>
local function add_field(link, measurement, columns, key, types)
  local natives, cells = {}, {}
  for _, name in ipairs(TYPE_ORDER) do
    natives[#natives + 1] = types[name] and name or nil
    if types[name] or name == "float" and types.integer and types.unsigned then
      table.insert(measurement.items, { key = key, type = name })
      cells[#cells + 1] = #measurement.items + 1
    end
  end
  local native, form = table.concat(natives, " or "), TYPES[natives[1]]
  if #natives > 1 then
    local numeric = not (types.string or types.boolean) and fits_floats(link, measurement, key)
    form = numeric and { reading = "number", type = TYPES.float.type } or TYPES.string
    table.insert(columns.notes, ('the field "%s" is %s in different shards, so it is read as %s')
      :format(key, native, form.type.kind))
  end
  columns:add({ name = key, native = native, type = data.overlay(form.type), nullable = true },
    "field", form.reading .. " " .. table.concat(cells, " "))
end

---@param link kdts.InfluxLink
---@param name string
---@param place { policy: string, name: string }
---@return kdts.SourceTable
function catalogue.inspect(link, name, place)
  local measurement, columns = data.overlay(place, { items = {}, tags = {} }), layout.columns()
  local fields = catalogue.fields(link, measurement)
  for _, key in ipairs(data.names(fields)) do
    if key == "time" then
      columns:add({ name = key, native = "unreadable", type = { kind = "text" }, nullable = true },
        "field", "unreadable")
    else
      add_field(link, measurement, columns, key, fields[key])
    end
  end
  for index, row in ipairs(influxql.rows(link, "SHOW TAG KEYS" .. influxql.from(measurement))) do
    measurement.tags[index] = row[1]
  end
  columns:add_text_tags(measurement.tags, #measurement.items + 1)
  columns:add_time("_time", 9)
  return columns:table(name, measurement)
end

return catalogue
