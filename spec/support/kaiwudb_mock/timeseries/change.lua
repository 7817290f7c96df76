-- UPDATE and DELETE on time-series tables.
local catalog = require "spec.support.kaiwudb_mock.catalog"
local fault = require "spec.support.kaiwudb_mock.fault"
local query = require "spec.support.kaiwudb_mock.query"
local sql = require "spec.support.kaiwudb_mock.sql"
local storage = require "spec.support.kaiwudb_mock.storage"
local values = require "spec.support.kaiwudb_mock.timeseries.values"

local change = {}

-- Returns the WHERE clause, on time and primary tags only, and whether it names the time.
local function read_filter(session, cursor, relation)
  local tokens, by_time = cursor:rest(), false
  for _, token in ipairs(tokens) do
    local column = catalog.named(relation.columns, sql.name(token))
    if column and not column.primary then
      by_time = fault.unless(column.role == "time", "0A000", "unsupported conditions on %s", token)
    end
  end
  return query.translate(session, tokens, relation), by_time
end

function change.delete(session, cursor, relation)
  local filter, by_time = read_filter(session, cursor, relation)
  local steps = {
    ("SELECT count(*) FROM %s %s"):format(relation.stored, filter),
    ("DELETE FROM %s %s"):format(relation.rows, filter),
    not by_time and filter ~= "" and ("DELETE FROM %s %s"):format(relation.series, filter) or nil,
  }
  return { tag = "DELETE " .. session:autocommit():run(table.concat(steps, "; ")).rows[1][1] }
end

function change.update(session, cursor, relation)
  local assignments = {}
  cursor:expect("set")
  repeat
    local tag = catalog.column(relation, cursor:name())
    fault.unless(
      tag.role == "tag" and not tag.primary,
      "0A000",
      "only ordinary tags can be updated"
    )
    cursor:expect("=")
    assignments[#assignments + 1] = storage.name(tag.name)
      .. " = "
      .. values.stored(tag, cursor:take())
  until not cursor:accept(",")
  local filter = read_filter(session, cursor, relation)
  local text = "UPDATE %s SET %s %s"
  return session
    :autocommit()
    :run(text:format(relation.series, table.concat(assignments, ", "), filter))
end

return change
