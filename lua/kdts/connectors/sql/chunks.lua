-- Cuts a table into ranges of an index. Only the server ever compares two keys, so its collations
-- and orders hold. The first and last ranges are open, so every possible row is in exactly one.
local data = require "kdts.base.data"
local select = require "kdts.connectors.sql.select"

---One column of the key to cut on. NULL must sort first in the index.
---@class kdts.KeyPart
---@field sql string the quoted name
---@field nullable boolean
---@field probe string the expression that reads its value for `literal`
---@field literal fun(value: any): string
---@field compare? fun(operator: "<"|"<="|">", literal: string): string in place of the plain test

---@class kdts.ChunkKey
---@field parts kdts.KeyPart[]
---@field from string the table, with whatever makes the server use the index
---@field query fun(sql: string): table[]
---@field page? fun(skipped: integer, count: integer): string in place of LIMIT and OFFSET
---@field estimated_rows? integer
---@field row_values? boolean the server seeks to `(a, b) > (1, 2)`; no part may then be nullable
---@field counts? boolean the key is one unique integer column
---@field nulls? string the condition of one more chunk, for the rows that `from` leaves out
---@field index? string the name of its index, if each chunk is to carry that

---@alias kdts.Boundary (string|false)[] a literal for each part; false is NULL

local chunks = {}

-- Equal steps may make this many times the chunks that the rows need.
local MAX_SPARSENESS = 3

---@param part kdts.KeyPart
---@param operator "<"|"<="|">"
---@param literal string|false
---@return string
local function compare(part, operator, literal)
  if not literal then
    return operator == "<" and "1 = 0"
      or part.sql .. (operator == ">" and " IS NOT NULL" or " IS NULL")
  end
  local test = part.compare and part.compare(operator, literal)
    or ("%s %s %s"):format(part.sql, operator, literal)
  return part.nullable and operator ~= ">" and ("(%s OR %s IS NULL)"):format(test, part.sql) or test
end

---Some servers use an index only for `(a, b) > (1, 2)`, and others only for its AND and OR.
---@param parts kdts.KeyPart[]
---@param operator "<="|">"
---@param boundary kdts.Boundary
---@param row_values? boolean
---@return string
local function compare_key(parts, operator, boundary, row_values)
  if row_values then
    local names = data.pluck(parts, "sql")
    return ("(%s) %s (%s)"):format(table.concat(names, ", "), operator,
      table.concat(boundary --[[@as string[] ]], ", "))
  end
  local test = compare(parts[#parts], operator, boundary[#parts])
  for index = #parts - 1, 1, -1 do
    local part, literal = parts[index], boundary[index]
    local equal = part.sql .. (literal and " = " .. literal or " IS NULL")
    test = ("(%s OR (%s AND %s))"):format(compare(part, operator == ">" and ">" or "<", literal),
      equal, test)
  end
  return test
end

---Two look-ups cut a key that has few gaps.
---@param key kdts.ChunkKey
---@param rows integer
---@return kdts.Boundary[]?
local function step_evenly(key, rows)
  local name = key.parts[1].sql
  local ends = key.query(("SELECT MIN(%s), MAX(%s) FROM %s"):format(name, name, key.from))[1]
  local least, most = ends[1], ends[2]
  if math.type(least) ~= "integer" or math.type(most) ~= "integer" then
    return nil
  end
  local span = most - least
  if span < 0 or span > MAX_SPARSENESS * (key.estimated_rows or 0) then
    return nil
  end
  local boundaries = {}
  for offset = rows - 1, span - 1, rows do
    boundaries[#boundaries + 1] = { tostring(least + offset) }
  end
  return boundaries
end

---Each step starts where the last one ended, so the index is read once.
---@param key kdts.ChunkKey
---@param rows integer
---@return kdts.Boundary[]
local function walk(key, rows)
  local probes, names = {}, {}
  for index, part in ipairs(key.parts) do
    probes[index], names[index] = part.probe, part.sql
  end
  local page = key.page and key.page(rows - 1, 2) or ("LIMIT 2 OFFSET %d"):format(rows - 1)
  local tail = (" ORDER BY %s %s"):format(table.concat(names, ", "), page)
  local boundaries, after = {}, nil
  while true do
    local found = key.query(select.statement(probes, key.from, { after }) .. tail)
    if #found < 2 then
      return boundaries
    end
    local boundary = {}
    for index, part in ipairs(key.parts) do
      boundary[index] = found[1][index] ~= nil and part.literal(found[1][index])
    end
    local next_after = compare_key(key.parts, ">", boundary, key.row_values)
    -- The server does not compare this key as it sorts it, so no cut can be trusted.
    if next_after == after then
      return {}
    end
    boundaries[#boundaries + 1], after = boundary, next_after
  end
end

---@param parts kdts.KeyPart[]
---@param boundaries kdts.Boundary[] in order
---@param row_values? boolean as in kdts.ChunkKey
---@return string[] conditions one for each range; none without a boundary
function chunks.between(parts, boundaries, row_values)
  local conditions, after = {}, nil
  for index, boundary in ipairs(boundaries) do
    local up_to = compare_key(parts, "<=", boundary, row_values)
    conditions[index] = after and after .. " AND " .. up_to or up_to
    after = compare_key(parts, ">", boundary, row_values)
  end
  conditions[#conditions + 1] = after
  return conditions
end

---Rows with equal keys stay together; otherwise no range has more than `rows`.
---@param key kdts.ChunkKey
---@param rows integer
---@return string[] conditions one for each range; none if the table needs no cut
function chunks.cut(key, rows)
  local boundaries = key.counts and step_evenly(key, rows) or walk(key, rows)
  return chunks.between(key.parts, boundaries, key.row_values)
end

return chunks
