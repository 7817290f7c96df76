-- Table plans for the dialect specs.
local plans = {}

function plans.column(name, type_name, fields)
  local column = { name = name, type = type_name, role = "value", nullable = true }
  for key, value in pairs(fields or {}) do
    column[key] = value
  end
  return column
end

function plans.default(value)
  return { default = { original = value, value = value } }
end

---Returns the table's DDL and what it leaves behind.
function plans.ddl(dialect, plan)
  for _, list in ipairs { "indexes", "foreign_keys", "checks" } do
    plan[list] = plan[list] or {}
  end
  for _, column in ipairs(plan.columns) do
    dialect.bind(column)
  end
  return dialect.table_ddl(plan)
end

function plans.foreign_key(name, column, parent, parent_column)
  return {
    name = name,
    columns = { column },
    parent = parent,
    parent_columns = { parent_column },
    on_delete = "CASCADE",
    on_update = "NO ACTION",
  }
end

function plans.series(time_type)
  return {
    name = "meter",
    retention = "52 weeks",
    comment = "it's 液位",
    columns = {
      plans.column("ts", time_type, { role = "time", nullable = false }),
      plans.column("tries", "INT2", plans.default "3"),
      plans.column("device", "VARCHAR(16)", { role = "primary_tag", nullable = false }),
      plans.column("site", "NCHAR(8)", { role = "tag", comment = "where" }),
    },
  }
end

return plans
