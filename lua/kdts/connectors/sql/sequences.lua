-- The sequences that number a target's columns, whoever made them and whatever they are called.
local data = require "kdts.base.data"
local kwdb = require "kdts.connectors.kaiwudb.catalogue"
local lpeg = require "lpeg"
local syntax = require "kdts.connectors.sql.syntax"

---@class kdts.Sequence
---@field table string
---@field column string
---@field name string as SQL names it
---@field step? integer nil if the user may not see it
---@field limit? integer the last value that it can give

local sequences = {}

local POSTGRESQL = [[
SELECT c.relname AS table, a.attname AS column, s.seqrelid::regclass::text AS name,
  s.seqincrement AS step, CASE WHEN s.seqincrement > 0 THEN s.seqmax ELSE s.seqmin END AS limit
FROM (
  SELECT d.adrelid, d.adnum, p.refobjid FROM pg_attrdef d
  JOIN pg_depend p ON p.classid = 'pg_attrdef'::regclass AND p.objid = d.oid
    AND p.refclassid = 'pg_class'::regclass
  WHERE pg_get_expr(d.adbin, d.adrelid) ~ '^\(*nextval\(.*::regclass\)+(::[a-z]+[(0-9,)]*)?$'
  UNION SELECT refobjid, refobjsubid, objid FROM pg_depend
  WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype = 'i'
) AS used (owner, number, sequence)
JOIN pg_sequence s ON s.seqrelid = used.sequence
JOIN pg_class c ON c.oid = used.owner AND c.relnamespace = to_regnamespace('public')
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = used.number
JOIN pg_type t ON t.oid = a.atttypid AND t.typcategory = 'N']]

local SQLITE = [[
SELECT s.name AS "table", c.name AS "column", 'sqlite_sequence' AS name, 1 AS step,
  9223372036854775807 AS "limit"
FROM sqlite_sequence AS s, pragma_table_info(s.name) AS c WHERE c.pk = 1]]

local KAIWUDB_DEFAULTS = "SELECT table_name, column_name, column_default FROM "
  .. "information_schema.columns WHERE table_schema = 'public' AND column_default LIKE 'nextval(%'"
local KAIWUDB_OPTIONS = "SELECT sequence_schema, increment, minimum_value, maximum_value FROM "
  .. "%sinformation_schema.sequences WHERE sequence_name = %s"

local P = lpeg.P
local CAST = "::" * (P "DECIMAL" + "INT" + "FLOAT") * lpeg.S "0123456789(,)" ^ 0
local NEXTVAL = "nextval(" * syntax.TEXT * P ":::STRING" ^ -1 * ")" * CAST ^ -1 * -1
local PATH = lpeg.Ct(syntax.NAME * ("." * syntax.NAME) ^ 0) * -1

---@type table<string, fun(target: kdts.SqlTarget): kdts.Sequence[]>
local finders = {}

function finders.postgresql(target)
  return target:query(POSTGRESQL)
end

function finders.sqlite(target)
  local has_any = target:query("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'")[1]
  return has_any and target:query(SQLITE) or {}
end

---@param target kdts.SqlTarget
---@param path string[]
---@return { step?: integer, limit?: integer }
local function kaiwudb_options(target, path)
  local dialect, options = target.dialect, {}
  local database = path[3] and dialect.quote_name(path[1]) .. "." or ""
  local rows =
    target:query(KAIWUDB_OPTIONS:format(database, dialect.quote_text(path[#path])) .. kwdb.NO_LIMIT)
  for _, row in ipairs(rows) do
    if not rows[2] or row.sequence_schema == (path[#path - 1] or "public") then
      options.step = math.tointeger(tonumber(row.increment))
      options.limit = tonumber(options.step > 0 and row.maximum_value or row.minimum_value)
    end
  end
  return options
end

function finders.kaiwudb(target)
  local found = {}
  for _, row in ipairs(target:query(KAIWUDB_DEFAULTS .. kwdb.NO_LIMIT)) do
    local name = NEXTVAL:match(row.column_default)
    local path = name and PATH:match(name)
    if path then
      local quoted = {}
      for index, part in ipairs(path) do quoted[index] = target.dialect.quote_name(part) end
      found[#found + 1] = { table = row.table_name, column = row.column_name, path = path,
        name = table.concat(quoted, ".") }
    end
  end
  return found
end

---@param target kdts.SqlTarget
---@param names string[] of tables
---@return table<string, kdts.Sequence[]> by those names
function sequences.of(target, names)
  local scheme, found = target.endpoint.scheme, {}
  local fold = scheme == "sqlite" and string.lower or tostring
  local by_table = {}
  for _, each in ipairs(target.engine == "relational" and finders[scheme](target) or {}) do
    by_table[fold(each.table)] = data.join(by_table[fold(each.table)], { each })
  end
  for _, name in ipairs(names) do
    found[name] = by_table[fold(name)] or {}
    for index, each in ipairs(scheme == "kaiwudb" and found[name] or {}) do
      found[name][index] = data.overlay(each, kaiwudb_options(target, each --[[@as table]].path))
    end
  end
  return found
end

---@param target kdts.SqlTarget
---@param sequence kdts.Sequence
---@return integer? last the value one step before the next; nil if the user may not read it
function sequences.last(target, sequence)
  if target.endpoint.scheme == "sqlite" then
    return target:query("SELECT max(seq) FROM sqlite_sequence WHERE name = "
      .. target.dialect.quote_text(sequence.table))[1][1]
  end
  local rows = sequence.step
    and target:query_if_allowed("SELECT last_value, is_called FROM " .. sequence.name)
  return rows and rows[1][1] - (rows[1][2] and 0 or sequence.step)
end

---Does nothing if the sequence has passed the value meanwhile.
---@param target kdts.SqlTarget
---@param sequence kdts.Sequence
---@param last integer
function sequences.move(target, sequence, last)
  local quote = target.dialect.quote_text
  if target.endpoint.scheme == "sqlite" then
    return target:execute(("UPDATE sqlite_sequence SET seq = max(seq, %d) WHERE name = %s")
      :format(last, quote(sequence.table)))
  end
  target:check_writable()
  target:query(("SELECT setval(%s, %d) FROM %s WHERE last_value %s %d")
    :format(quote(sequence.name), last, sequence.name, sequence.step > 0 and "<=" or ">=", last))
end

return sequences
