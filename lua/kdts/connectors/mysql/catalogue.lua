-- Questions to information_schema. Each is one query, however many tables it is about. None joins
-- two of its tables, which MariaDB does in quadratic time.
local errors = require "kdts.base.errors"
local syntax = require "kdts.connectors.mysql.syntax"

local catalogue = {}

local UNKNOWN_TABLE = "1109"

-- `*` is for tables whose columns differ between servers.
local QUESTIONS = {
  tables = {
    "TABLE_NAME, TABLE_TYPE, TABLE_ROWS, DATA_LENGTH, AUTO_INCREMENT, CREATE_OPTIONS,"
      .. " TABLE_COMMENT FROM information_schema.TABLES",
  },
  columns = { "* FROM information_schema.COLUMNS", order = "ORDINAL_POSITION" },
  indexes = { "* FROM information_schema.STATISTICS", order = "SEQ_IN_INDEX" },
  key_columns = { "* FROM information_schema.KEY_COLUMN_USAGE", order = "ORDINAL_POSITION" },
  key_rules = { "* FROM information_schema.REFERENTIAL_CONSTRAINTS", schema = "CONSTRAINT_SCHEMA" },
  constraints = { "* FROM information_schema.TABLE_CONSTRAINTS" },
  views = { "TABLE_NAME, VIEW_DEFINITION FROM information_schema.VIEWS" },
  triggers = {
    "EVENT_OBJECT_TABLE AS TABLE_NAME, TRIGGER_NAME FROM information_schema.TRIGGERS",
    schema = "EVENT_OBJECT_SCHEMA",
    table = "EVENT_OBJECT_TABLE",
  },
}

---@param session kdts.MysqlSession
---@param topic string a key of QUESTIONS
---@param names? string[] default: every table
---@return table<string, table[]> rows by the table's exact name
function catalogue.ask(session, topic, names)
  local question = QUESTIONS[topic]
  local sql = ("SELECT %s WHERE %s = %s"):format(question[1], question.schema or "TABLE_SCHEMA",
    syntax.quote_text(session.database))
  if names then
    local list = #names > 0 and syntax.list(names, syntax.quote_text) or "NULL"
    sql = ("%s AND %s IN (%s)"):format(sql, question.table or "TABLE_NAME", list)
  end
  local by_table = {}
  for _, row in ipairs(session:query(sql)) do
    local rows = by_table[row.TABLE_NAME] or {}
    by_table[row.TABLE_NAME], rows[#rows + 1] = rows, row
  end
  for _, rows in pairs(question.order and by_table or {}) do
    table.sort(rows, function(a, b) return a[question.order] < b[question.order] end)
  end
  return by_table
end

---MySQL names a check's table only in TABLE_CONSTRAINTS, and has no checks before 8.0.16.
---@param session kdts.MysqlSession
---@param names string[]
---@return table<string, { name: string, clause: string, enforced: boolean }[]> by table
function catalogue.checks(session, names)
  local rows, err = session.connection:query("SELECT * FROM information_schema.CHECK_CONSTRAINTS"
    .. " WHERE CONSTRAINT_SCHEMA = " .. syntax.quote_text(session.database))
  if err and err.code == UNKNOWN_TABLE then
    return {}
  end
  errors.check("source", rows, err)
  local owners = {}
  for _, list in pairs(session.is_mariadb and {} or catalogue.ask(session, "constraints", names)) do
    for _, row in ipairs(list) do
      if row.CONSTRAINT_TYPE == "CHECK" then
        owners[row.CONSTRAINT_NAME] = row
      end
    end
  end
  local by_table = {}
  for _, row in ipairs(rows or {}) do
    local owner = owners[row.CONSTRAINT_NAME] or row
    if owner.TABLE_NAME then
      local checks, enforced = by_table[owner.TABLE_NAME] or {}, owner.ENFORCED ~= "NO"
      checks[#checks + 1] =
        { name = row.CONSTRAINT_NAME, clause = row.CHECK_CLAUSE, enforced = enforced }
      by_table[owner.TABLE_NAME] = checks
    end
  end
  return by_table
end

---@param session kdts.MysqlSession
---@return kdts.TableListing[]
function catalogue.list_tables(session)
  local listing = {}
  for name, rows in pairs(catalogue.ask(session, "tables")) do
    local type = rows[1].TABLE_TYPE
    if type ~= "SEQUENCE" then
      listing[#listing + 1] =
        { name = name, is_view = type == "VIEW", estimated_rows = rows[1].TABLE_ROWS }
    end
  end
  table.sort(listing, function(a, b) return a.name < b.name end)
  return listing
end

local OTHER_OBJECTS = {
  "SELECT ROUTINE_TYPE, ROUTINE_NAME FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = %s",
  "SELECT 'event', EVENT_NAME FROM information_schema.EVENTS WHERE EVENT_SCHEMA = %s",
  "SELECT 'sequence', TABLE_NAME FROM information_schema.TABLES"
    .. " WHERE TABLE_SCHEMA = %s AND TABLE_TYPE = 'SEQUENCE'",
}

---@param session kdts.MysqlSession
---@return string[]
function catalogue.other_objects(session)
  local objects = {}
  for _, sql in ipairs(OTHER_OBJECTS) do
    for _, row in ipairs(session:query(sql:format(syntax.quote_text(session.database)))) do
      objects[#objects + 1] = row[1]:lower() .. " " .. row[2]
    end
  end
  table.sort(objects)
  return objects
end

return catalogue
