-- Cuts a table into ranges of its sorting key, and then of its partition key.
local chunks = require "kdts.connectors.sql.chunks"
local data = require "kdts.base.data"
local select = require "kdts.connectors.sql.select"
local syntax = require "kdts.connectors.clickhouse.syntax"
local types = require "kdts.connectors.clickhouse.types"

local keys = {}

-- Rows are stored in several sorted parts, so boundaries are picked from a finer sample.
local SAMPLES_PER_CHUNK = 16

---@param hex string
---@return string
local function text_literal(hex)
  return "'" .. hex:gsub("..", "\\x%0") .. "'"
end

---@param sql string
---@param known kdts.ClickhouseType
---@return kdts.KeyPart? part nil for a type that may hold NULL or NaN, or has no literal
local function part_of(sql, known)
  local kind = known.type.kind
  if known.nullable then
    return nil
  elseif known.bare == "String" then
    return { sql = sql, nullable = false, probe = ("hex(%s)"):format(sql), literal = text_literal }
  elseif known.bare:find "^DateTime64" then -- toInt64() would hide it from the index
    return {
      sql = sql, nullable = false, probe = ("reinterpretAsInt64(%s)"):format(sql),
      literal = function(ticks) return syntax.ticks_literal(ticks, known.type.digits) end,
    }
  elseif kind == "date" or kind == "instant" or known.bare:find "^Enum" then
    sql = ("toInt64(%s)"):format(sql)
  elseif kind ~= "int" and known.bare ~= "UInt64" then
    return nil
  end
  return { sql = sql, nullable = false, probe = sql, literal = tostring }
end

---A part is of use only while those before it are, since the index is in their order.
---@param session kdts.ClickhouseSession
---@param key string[]
---@param from string
---@return kdts.KeyPart[]
local function usable_parts(session, key, from)
  local parts = {}
  for index, native in ipairs(session:types_of(key, from)) do
    parts[index] = part_of("(" .. key[index] .. ")", types.of(native))
    if not parts[index] then break end
  end
  return parts
end

---One pass over the key's columns.
---@param session kdts.ClickhouseSession
---@param details table
---@param from string
---@param conditions string[]
---@param rows integer about as many as a range is to have
---@return string[] conditions one for each range; none if the table is not cut
function keys.cut(session, details, from, conditions, rows)
  local parts = data.join(usable_parts(session, details.sorting_key, from),
    usable_parts(session, details.partition_key, from))
  if #parts == 0 then return {} end
  local names, probes, aliases = {}, {}, {}
  for index, part in ipairs(parts) do
    aliases[index] = "kdtslua_key_" .. index
    names[index] = ("%s AS %s, %s AS kdtslua_probe_%d"):format(part.sql, aliases[index],
      part.probe, index)
    probes[index] = "kdtslua_probe_" .. index
  end
  local step = math.max(rows // SAMPLES_PER_CHUNK, 1)
  local sample = session:texts(probes,
    ("FROM (%s) WHERE rowNumberInAllBlocks() %% %d = 0 ORDER BY %s"):format(
      select.statement(names, from, conditions), step, table.concat(aliases, ", ")))
  local boundaries, previous = {}, nil
  for position = rows // step, #sample - 1, rows // step do
    local boundary = {}
    for index, part in ipairs(parts) do boundary[index] = part.literal(sample[position][index]) end
    local spelt = table.concat(boundary, ",")
    if spelt ~= previous then boundaries[#boundaries + 1], previous = boundary, spelt end
  end
  return chunks.between(parts, boundaries)
end

return keys
