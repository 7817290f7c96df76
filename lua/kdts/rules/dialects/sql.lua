-- Pieces of SQL that every target spells alike.
local sql = {}

---@param name string
---@return string
function sql.quote_name(name)
  return '"' .. name:gsub('"', '""') .. '"'
end

---@param text string
---@return string
function sql.quote_text(text)
  return "'" .. text:gsub("'", "''") .. "'"
end

---@param names string[]
---@return string list in brackets
function sql.name_list(names)
  local quoted = {}
  for position, name in ipairs(names) do
    quoted[position] = sql.quote_name(name)
  end
  return "(" .. table.concat(quoted, ", ") .. ")"
end

---@param lines string[]
---@return string list in brackets, one a line
function sql.block(lines)
  return "(\n  " .. table.concat(lines, ",\n  ") .. "\n)"
end

---@param bytes string
---@return integer hash FNV-1a, 32 bits
local function hash(bytes)
  local state = 0x811c9dc5
  for position = 1, #bytes do
    state = (state ~ bytes:byte(position)) * 0x01000193 & 0xffffffff
  end
  return state
end

---Names an index or sequence. A source may use one name in many tables, but a schema takes it
---once, and joining alone would confuse `a_b`.`c` with `a`.`b_c`; hence the hash.
---@param flavor { max_name_bytes?: integer }
---@param ... string the table's name, then the object's
---@return string
function sql.derived_name(flavor, ...)
  local suffix = ("_%08x"):format(hash(table.concat({ ... }, "\0")))
  local stem = table.concat({ ... }, "_")
  local room = (flavor.max_name_bytes or math.maxinteger) - #suffix
  if #stem > room then
    stem = stem:sub(1, utf8.offset(stem, 0, room + 1) - 1)
  end
  return stem .. suffix
end

---The same for every run, so that what a failed one left is dropped by the next. It leaves room for
---the "_pkey" that PostgreSQL adds.
---@param name string of a table that is replaced
---@return string name of the table that is loaded beside it
function sql.staging_name(name)
  return sql.derived_name({ max_name_bytes = 58 }, "kdtslua_new", name)
end

---@param flavor kdts.Flavor
---@param expression kdts.Expression
---@param column_sql fun(piece: { column: string, of?: string }): string?
---@param table_sql? fun(name: string): string?
---@return string? text nil if either function has no SQL for a piece
function sql.render(flavor, expression, column_sql, table_sql)
  local parts = {}
  for position, piece in ipairs(expression) do
    local part
    if type(piece) == "string" then
      part = piece
    elseif piece.column then
      part = column_sql(piece --[[@as { column: string }]])
    elseif piece.table then
      part = table_sql and table_sql(piece.table)
    elseif piece.name then
      part = sql.quote_name(piece.name)
    elseif not piece.text:find("\0", 1, true) then
      part = flavor.quote_text(piece.text)
    end
    if not part then
      return nil
    end
    parts[position] = part
  end
  return table.concat(parts)
end

return sql
