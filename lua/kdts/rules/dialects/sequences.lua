-- Auto-increment columns on the targets that have sequences.
local data = require "kdts.base.data"
local sql = require "kdts.rules.dialects.sql"

local sequences = {}

---@param flavor kdts.Flavor
---@param plan kdts.TablePlan
---@param column kdts.ColumnPlan
---@param is_owned? boolean the sequence can be tied to its column
---@return kdts.Serial? serial
---@return string? reason why there is none
function sequences.serial(flavor, plan, column, is_owned)
  local kind = column.rule.kind
  if kind ~= "int" and kind ~= "decimal" then
    return nil, "the column is not a whole number"
  end
  local name = flavor.table_name(sql.derived_name(flavor, plan.name, column.name, "seq"))
  local owner, quoted = flavor.table_name(plan.name), sql.quote_name(column.name)
  local literal, highest = flavor.quote_text(name), ("max(%s)"):format(quoted)
  local create = "CREATE SEQUENCE IF NOT EXISTS " .. name
  local default = ("DEFAULT nextval(%s)%s"):format(literal, kind == "decimal" and "::DECIMAL" or "")
  local tie = is_owned and ("ALTER SEQUENCE %s OWNED BY %s.%s"):format(name, owner, quoted)
  local advance = {
    -- The sequence may be older than the table, or others may have drawn from it already.
    ("SELECT setval(%s, %s, false) FROM %s WHERE last_value < %s")
      :format(literal, column.next_serial, name, column.next_serial),
    -- The source may have grown since it was inspected.
    ("SELECT setval(%s, %s::INT8) FROM %s HAVING %s >= (SELECT last_value FROM %s)")
      :format(literal, highest, owner, highest, name),
  }
  if not plan.staging then
    return { before = { create }, clause = default, after = data.join(tie), finish = advance }
  end
  -- Until the swap, the old table uses the sequence of this name.
  local attach = ("ALTER TABLE %s ALTER COLUMN %s SET %s"):format(owner, quoted, default)
  return { finish = data.join(create, advance, attach, tie) }
end

return sequences
