-- MySQL's checks and views, where they mean the same on every target.
local syntax = require "kdts.connectors.mysql.syntax"

---@param column kdts.SourceColumn
---@param use kdts.ColumnUse
---@return boolean
local function is_portable(column, use)
  local type = column.type
  if use == "compared" then
    -- A year reads the constant 24 as 2024, and a DOUBLE(M,D) is compared to D places.
    return type.kind == "int" and not column.native:find "^year" or column.native == "double"
  end
  -- A zero date in a NOT NULL column passes IS NULL.
  return use == "shown" or column.nullable or not (type.kind == "date" or type.kind == "timestamp")
end

return require "kdts.connectors.sql.expressions"(syntax, is_portable)
