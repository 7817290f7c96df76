-- IMPORT from an http:// address on loopback. The job ends before the next statement begins.
local catalog = require "spec.support.kaiwudb_mock.catalog"
local constants = require "spec.support.kaiwudb_mock.constants"
local fault = require "spec.support.kaiwudb_mock.fault"
local normal_json = require "spec.support.kaiwudb_mock.relational.json"
local storage = require "spec.support.kaiwudb_mock.storage"
local write = require "spec.support.kaiwudb_mock.relational.write"

local import = {}

local function fetch(session, address)
  catalog.require_admin(session, "IMPORT")
  local _ = address:find "^http://127%.0%.0%.1:%d+/[%w/-]+$" or fault.unmodelled("this address")
  -- curl hangs if it inherits the sanitizer's runtime.
  local curl = assert(io.popen("LD_PRELOAD= curl --silent --fail --noproxy '*' --max-time 10 "
    .. address))
  local body = curl:read "a"
  return fault.unless(curl:close(), "XXUUU", "error response from server") and body
end

-- An empty field is NULL unless it is quoted.
local function read_field(body, at)
  if body:sub(at, at) ~= '"' then
    local field, after = body:match("^([^,\n]*)()", at)
    return field ~= "" and field or nil, after
  end
  local after = at
  repeat
    after = body:match('^"[^"]*"()', after)
  until body:sub(after, after) ~= '"'
  return body:sub(at + 1, after - 2):gsub('""', '"'), after
end

function import.into(session, cursor)
  local relation = catalog.relation(session, cursor:path(), "insert")
  cursor:expect("csv data (")
  local body, rows, at = fetch(session, cursor:text()), {}, 1
  while at <= #body do
    local fields = {}
    for index, column in ipairs(relation.columns) do
      fault.unless(not column.default, "XXUUU",
        "cannot IMPORT INTO a table with a DEFAULT expression for any of its columns")
      local field, after = read_field(body, at)
      field = field and column.type.family == "json" and normal_json(field) or field
      -- The cast cuts over-long text short.
      fields[index], at = field and storage.text(field) .. "::" .. column.type.stored or "NULL",
        after + 1
    end
    rows[#rows + 1] = table.concat(fields, ",")
  end
  session.storage:run(write.insert_text(relation, relation.columns, write.values(rows)))
  return session.storage:run(constants.rows("status rows:int8",
    function(add) add("succeeded", #rows) end))
end

function import.table(session, cursor)
  fetch(session, cursor:text())
  fault.unmodelled("importing a table's definition")
end

return import
