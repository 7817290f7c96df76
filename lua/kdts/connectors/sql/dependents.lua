-- Finds what DROP ... CASCADE would take along with the tables and views that a target has.
local kwdb = require "kdts.connectors.kaiwudb.catalogue"

-- Others may depend on a table, its row type or its sequences. Its own parts depend on it too, but
-- are also tied to it automatically or internally.
local POSTGRESQL = [[
WITH dropped AS (
  SELECT c.oid, c.relname, piece.*
  FROM pg_class c, LATERAL (
    VALUES ('pg_class'::regclass, c.oid), ('pg_type'::regclass, c.reltype)
    UNION ALL SELECT classid::regclass, objid FROM pg_depend
    WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = c.oid
      AND deptype IN ('a', 'i')
  ) AS piece (class, id)
  WHERE c.relnamespace = to_regnamespace('public') AND c.relname = ANY (ARRAY[%s]::name[]))
SELECT DISTINCT dropped.relname AS name,
  CASE WHEN r.rulename = '_RETURN' THEN pg_describe_object('pg_class'::regclass, r.ev_class, 0)
    ELSE pg_describe_object(d.classid, d.objid, d.objsubid) END AS what,
  (SELECT relname FROM pg_class WHERE relnamespace = to_regnamespace('public')
    AND oid = coalesce(r.ev_class, k.conrelid)) AS part_of
FROM dropped
JOIN pg_depend d ON d.refclassid = dropped.class AND d.refobjid = dropped.id AND d.deptype = 'n'
LEFT JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid
LEFT JOIN pg_constraint k ON d.classid = 'pg_constraint'::regclass AND k.oid = d.objid
WHERE NOT EXISTS (
  SELECT FROM pg_depend own WHERE own.classid = d.classid AND own.objid = d.objid
    AND own.refclassid = 'pg_class'::regclass AND own.refobjid = dropped.oid
    AND own.deptype IN ('a', 'i'))]]

local KAIWUDB_TABLES = "SELECT table_id, database_name, schema_name, name FROM kwdb_internal.tables"
local KAIWUDB_LINKS =
  "SELECT descriptor_id, dependedonby_id, dependedonby_type FROM kwdb_internal.forward_dependencies"
local KAIWUDB_WORDS = { view = "view ", fk = "a foreign key of table " }

---@type table<string, fun(target: kdts.SqlTarget, existing: table): table[]> name, what, part_of
local finders = {}

function finders.postgresql(target, existing)
  local quoted = {}
  for name in pairs(existing) do quoted[#quoted + 1] = target.dialect.quote_text(name) end
  return target:query(POSTGRESQL:format(table.concat(quoted, ", ")))
end

---@param target kdts.KaiwudbTarget
---@return table<integer, { name?: string, shown: string }> `name` only where migrations write
local function kaiwudb_tables(target)
  local by_id = {}
  for _, row in ipairs(target:query(KAIWUDB_TABLES .. kwdb.NO_LIMIT)) do
    local name = row.database_name == target.name and row.schema_name == "public" and row.name
    local path = ("%s.%s.%s"):format(row.database_name, row.schema_name, row.name)
    by_id[row.table_id] = { name = name or nil, shown = name or path }
  end
  return by_id
end

function finders.kaiwudb(target)
  local found = {}
  if target.engine == "timeseries" then return found end
  local tables = kaiwudb_tables(target --[[@as kdts.KaiwudbTarget]])
  for _, link in ipairs(target:query(KAIWUDB_LINKS .. kwdb.NO_LIMIT)) do
    local needed = tables[link.descriptor_id] or {}
    local user = tables[link.dependedonby_id]
      or { shown = ("%d (hidden from this user)"):format(link.dependedonby_id) }
    local what = (KAIWUDB_WORDS[link.dependedonby_type] or "table ") .. user.shown
    found[#found + 1] = { name = needed.name, what = what, part_of = user.name }
  end
  return found
end

---SQLite's DROP leaves other tables and views as they are.
function finders.sqlite()
  return {}
end

---@param target kdts.SqlTarget
---@param existing table<string, kdts.ExistingTable> each gets its `dependents`
return function(target, existing)
  for _, found in pairs(existing) do found.dependents = {} end
  for _, row in ipairs(finders[target.endpoint.scheme](target, existing)) do
    local found = existing[row.name]
    if found then table.insert(found.dependents, { what = row.what, part_of = row.part_of }) end
  end
end
