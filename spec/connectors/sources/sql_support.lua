-- For the specs of the PostgreSQL, KaiwuDB and SQLite sources.
local command = require "spec.support.command"
local core = require "kdts.core"
local migration = require "spec.support.migration"
local quote = require("kdts.rules.dialects.sql").quote_text
local sources = require "kdts.connectors.sources"
local url = require "kdts.base.url"

local support = {}

---Stores the rows of spec/support/reader_conformance.lua in a table `r` that `create` makes.
function support.fill(database, create, rows)
  local tuples = {}
  for index, row in ipairs(rows) do
    tuples[index] = ("('%s', %d, %d, %.17g, %s, '%s')"):format(row.at, row.n, row.big, row.x,
      row.note and quote(row.note) or "NULL", row.device)
  end
  database:run(create .. "; INSERT INTO r (at, n, big, x, note, device) VALUES "
    .. table.concat(tuples, ","))
  return database.url
end

---What kdtslua prints when it refuses to run, having checked that it exits with `status`.
function support.refusal(status, ...)
  local result = command.kdtslua(migration.arguments(...))
  assert(result.status == status, result.status .. "\n" .. result.stderr)
  return result.stderr
end

support.READ_OPTIONS = { listed = {}, rules_for = function() return {} end }

function support.open(database)
  return sources.open(assert(url.parse(database.url)))
end

---A selection of one column of a table.
function support.selection(source, name, column)
  return { table = source:inspect({ name }, support.READ_OPTIONS)[1],
    fields = { { column = column } } }
end

function support.count(source, selection, chunk)
  local cursor, batch, count = source:read(selection, chunk), core.batch(1), 0
  while cursor:read(batch) do
    count = count + #batch
  end
  return count
end

---How many rows each chunk holds.
function support.chunk_sizes(database, name, column, rows)
  local source <close> = support.open(database)
  local selection, sizes = support.selection(source, name, column), {}
  for index, chunk in ipairs(source:chunks(selection, rows)) do
    sizes[index] = support.count(source, selection, chunk)
  end
  return sizes
end

return support
