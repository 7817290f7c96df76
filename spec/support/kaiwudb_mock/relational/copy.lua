-- COPY FROM STDIN, with the ways in which KaiwuDB's alters values.
local catalog = require "spec.support.kaiwudb_mock.catalog"
local fault = require "spec.support.kaiwudb_mock.fault"
local normal_json = require "spec.support.kaiwudb_mock.relational.json"
local query = require "spec.support.kaiwudb_mock.query"
local sql = require "spec.support.kaiwudb_mock.sql"
local storage = require "spec.support.kaiwudb_mock.storage"
local wire = require "spec.support.kaiwudb_mock.wire"
local write = require "spec.support.kaiwudb_mock.relational.write"

local ROWS_PER_COMMIT = 100

local function stored_field(session, column, field)
  local type = column.type
  if field == "\\N" then
    return "NULL"
  elseif type.family == "array" or column.collation then
    return (query.translate(session, sql.tokens(field)))
  elseif type.family == "json" then
    return storage.text(normal_json(field))
  elseif type.family == "bytes" then
    return storage.bytes(sql.unescape(field))
  end
  -- The cast cuts over-long text short.
  return storage.text(sql.unescape(field)) .. "::" .. type.stored
end

local function stored_row(session, columns, line)
  local fields = {}
  for field in line:gmatch("[^\t]*") do
    fields[#fields + 1] = field
  end
  fault.unless(#fields == #columns, "08P01", "expected %d values, got %d", #columns, #fields)
  for index, column in ipairs(columns) do
    fields[index] = stored_field(session, column, fields[index])
  end
  return table.concat(fields, ",")
end

return function(session, cursor, relation)
  local columns = catalog.target_columns(cursor, relation)
  cursor:expect("from stdin")
  cursor:accept("with csv") -- parsed, then ignored
  cursor:finish()
  session.link:send("G", "\0" .. wire.pack_list(">i2", {}))
  session.link:flush()
  local rows, unfinished, count = {}, "", 0
  repeat
    local kind, data = session.link:receive()
    fault.unless(kind == "d" or kind == "c", "57014", "COPY from stdin failed")
    unfinished = (unfinished .. data):gsub("([^\n]*)\n", function(line)
      rows[#rows + 1] = line ~= "\\." and stored_row(session, columns, line) or nil
      return ""
    end)
    if #rows >= ROWS_PER_COMMIT or kind == "c" and rows[1] then
      session.storage:run(write.insert_text(relation, columns, write.values(rows)))
      rows, count = {}, count + #rows
    end
  until kind == "c"
  return unfinished == "" and { tag = "COPY " .. count } or fault.unmodelled("an unfinished line")
end
