-- A time-series table is a view over two tables: every row ever written, and the tags that each
-- series first came with. The view applies the retention and the dedup rule, on read as in KaiwuDB.
local catalog = require "spec.support.kaiwudb_mock.catalog"
local storage = require "spec.support.kaiwudb_mock.storage"

local tables = {}

local tables_made = 0

-- Rows take effect in the order of this time. A prepared INSERT loses its low 32 bits.
local WRITE_TIME = [[((extract(epoch FROM statement_timestamp()) * 1e9)::int8)]]
local BACKDATED = "(" .. WRITE_TIME .. " >> 32 << 32)"

local function definitions(columns)
  return storage.list(
    columns,
    function(column) return storage.name(column.name) .. " " .. column.type.stored end
  )
end

local function unexpired(relation)
  if relation.lifetime_s == 0 then
    return relation.rows
  end
  local first = relation.columns[1]
  local oldest = ("now() - interval '%d seconds'"):format(relation.lifetime_s)
  if first.type.digits == 9 then
    oldest = ("pg_lsn '0/0' + greatest(0, extract(epoch FROM %s) * 1e9)"):format(oldest)
  end
  return ("%s WHERE %s >= %s"):format(relation.rows, storage.name(first.name), oldest)
end

local function merged(column)
  local name = storage.name(column.name)
  local latest =
    '(array_agg(%s ORDER BY ("write time", "write order") DESC)'
    .. ' FILTER (WHERE %s IS NOT NULL))[1]::%s %s'
  return (column.primary or column.role == "time") and name
    or latest:format(name, name, column.type.stored, name)
end

local function deduplicated(relation)
  local rule, rows = catalog.dedup_rule, unexpired(relation)
  local key = storage.column_names({ relation.columns[1], table.unpack(relation.primary_tags) })
  if rule == "keep.experimental" then
    return "SELECT * FROM " .. rows
  elseif rule == "merge" then
    return ("SELECT %s FROM %s GROUP BY %s"):format(
      storage.list(relation.row_columns, merged),
      rows,
      key
    )
  end
  local text = 'SELECT DISTINCT ON (%s) * FROM %s ORDER BY %s, ("write time", "write order") %s'
  return text:format(key, rows, key, rule == "override" and "DESC" or "ASC")
end

local function view(relation)
  return ("CREATE OR REPLACE VIEW %s AS SELECT %s FROM (%s) AS kept JOIN %s USING (%s)"):format(
    relation.stored,
    storage.column_names(relation.columns),
    deduplicated(relation),
    relation.series,
    storage.column_names(relation.primary_tags)
  )
end

function tables.create(session, relation)
  tables_made = tables_made + 1
  local schema = storage.name(relation.database.name)
  relation.rows = ('%s."rows %d"'):format(schema, tables_made)
  relation.series = ('%s."series %d"'):format(schema, tables_made)
  catalog.add(
    session,
    relation,
    table.concat({
      ('CREATE TABLE %s (%s, "write time" int8, "write order" bigserial)'):format(
        relation.rows,
        definitions(relation.row_columns)
      ),
      ("CREATE TABLE %s (%s, PRIMARY KEY (%s))"):format(
        relation.series,
        definitions(relation.tags),
        storage.column_names(relation.primary_tags)
      ),
      view(relation),
    }, "; ")
  )
  local lookup = ("SELECT %s::regclass::oid"):format(storage.text(relation.series))
  catalog.series_tags[tonumber(session.storage:run(lookup).rows[1][1])] = relation.tags
end

function tables.apply_dedup_rule(session, rule)
  catalog.dedup_rule = rule
  for _, relation in ipairs(catalog.sorted(catalog.by_oid)) do
    if relation.timeseries then
      session:autocommit():run(view(relation))
    end
  end
end

local function tuple(row, columns, last)
  local values = {}
  for index, column in ipairs(columns) do
    values[index] = row[column]
  end
  values[#values + 1] = last
  return "(" .. table.concat(values, ",") .. ")"
end

local function insert(stored, columns, tuples)
  local text = "INSERT INTO %s (%s) VALUES %s"
  return text:format(stored, storage.column_names(columns), table.concat(tuples, ","))
end

-- Each row maps every column to a literal for PostgreSQL. With `tags_only`, only series are made.
function tables.store(session, relation, rows, tags_only, is_prepared)
  local seen, series, tuples = {}, {}, {}
  local now = session:autocommit():run("SELECT " .. (is_prepared and BACKDATED or WRITE_TIME))
  local written = now.rows[1][1]
  for index, row in ipairs(rows) do
    local key = tuple(row, relation.primary_tags)
    if not seen[key] then
      seen[key], series[#series + 1] = true, tuple(row, relation.tags)
    end
    tuples[index] = not tags_only and tuple(row, relation.row_columns, written) or nil
  end
  -- Writers take turns, or two that make the same series in different orders would deadlock.
  local text = "SELECT pg_advisory_xact_lock(%d); %s ON CONFLICT DO NOTHING"
  session
    :autocommit()
    :run(text:format(relation.oid, insert(relation.series, relation.tags, series)))
  if not tags_only then
    local columns = { table.unpack(relation.row_columns) }
    columns[#columns + 1] = { name = "write time" }
    session:autocommit():run(insert(relation.rows, columns, tuples))
  end
end

return tables
