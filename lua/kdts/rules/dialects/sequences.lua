-- Auto-increment columns on the targets that have sequences.
local sql = require "kdts.rules.dialects.sql"

local sequences = {}

---@param flavor kdts.Flavor
---@param plan kdts.TablePlan
---@param column kdts.ColumnPlan
---@return kdts.Serial? serial
---@return string name the sequence's, quoted; or why there is none
function sequences.serial(flavor, plan, column)
  local kind = column.rule.kind
  if kind ~= "int" and kind ~= "decimal" then
    return nil, "the column is not a whole number"
  end
  local name = flavor.table_name(sql.derived_name(flavor, plan.name, column.name, "seq"))
  local literal = flavor.quote_text(name)
  local highest = ("max(%s)"):format(sql.quote_name(column.name))
  local serial = {
    clause = ("DEFAULT nextval(%s)%s"):format(literal, kind == "decimal" and "::DECIMAL" or ""),
    drop = { "DROP SEQUENCE IF EXISTS " .. name },
    before = { "CREATE SEQUENCE IF NOT EXISTS " .. name },
    finish = {
      ("SELECT setval(%s, %s, false)"):format(literal, column.next_serial),
      -- The source may have grown since it was inspected.
      ("SELECT setval(%s, %s::INT8) FROM %s HAVING %s >= %s"):format(
        literal,
        highest,
        flavor.table_name(plan.name),
        highest,
        column.next_serial
      ),
    },
  }
  return serial, name
end

return sequences
