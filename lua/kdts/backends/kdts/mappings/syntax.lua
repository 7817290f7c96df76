-- How each SQL source spells names and constants. KDTS pastes them into a SELECT as they come.
local data = require "kdts.base.data"
local fragment = require "kdts.rules.sql_fragment"
local json = require("kdts.core").json
local sql_lexer = require "kdts.rules.sql_lexer"

---@class kdts.MappingDialect
---@field marks string the two that enclose a name
---@field bare string pattern of the names that mean the same without them
---@field second_digits integer
---@field wall? string format of a time without a zone
---@field instant? string format of a time in UTC, whatever zone KDTS's session has
---@field text_prefix? string
---@field backslash_escapes? boolean it may, by a setting of the server
---@field numeric_flags? boolean it has no TRUE and FALSE
---@field empty_is_null? boolean

local syntax = {}

local ANY_CASE, LOWER_CASE = "^%a[%w_]*$", "^%l[%l%d_]*$"
local BACKTICKS = { marks = "``", bare = ANY_CASE, backslash_escapes = true }
local POSTGRESQL = {
  marks = '""', bare = LOWER_CASE, second_digits = 6,
  wall = "'%s'::TIMESTAMP", instant = "'%s+00:00'::TIMESTAMPTZ",
}

---@type table<string, kdts.MappingDialect>
local DIALECTS = {
  mysql = data.overlay(BACKTICKS, {
    second_digits = 6,
    wall = "'%s'", instant = "CONVERT_TZ('%s', '+00:00', @@session.time_zone)",
  }),
  clickhouse = data.overlay(BACKTICKS, {
    second_digits = 9,
    wall = "toDateTime64('%s', 9)", instant = "toDateTime64('%s', 9, 'UTC')",
  }),
  tdengine = data.overlay(BACKTICKS, { bare = LOWER_CASE, second_digits = 9 }),
  postgresql = POSTGRESQL,
  kaiwudb = data.overlay(POSTGRESQL, { second_digits = 9 }),
  oracle = {
    marks = '""', bare = "^%u[%u%d_]*$", second_digits = 9,
    wall = "TIMESTAMP '%s'", instant = "TIMESTAMP '%s +00:00'",
    numeric_flags = true, empty_is_null = true,
  },
  sqlserver = {
    marks = "[]", bare = ANY_CASE, second_digits = 7,
    wall = "CAST('%s' AS DATETIME2)", instant = "CAST('%s +00:00' AS DATETIMEOFFSET)",
    text_prefix = "N", numeric_flags = true,
  },
}
DIALECTS.tdengine2 = DIALECTS.tdengine

-- Reserved by one source or another. Some, such as `user`, would be read as a function's value.
local RESERVED = {}
for word in ([[
  access add all alter analyze and any array as asc attribute audit before begin between bigint
  binary blob both by call cascade case cast change char character check cluster collate column
  comment compress condition connect constraint continue convert create cross cube current
  current_catalog current_date current_role current_schema current_time current_timestamp
  current_user cursor database databases date dec decimal declare default delete dense_rank desc
  describe distinct div do double drop dual each else empty end escape except exec exists exit
  explain false fetch file fill float for force foreign from full fulltext function generated get
  grant group groups having identity if ignore in index initial inner insert int integer intersect
  interval into is join key keys kill lag lateral lead leading leave left level like limit lines
  load localtime localtimestamp lock long loop match maxvalue minus mod mode natural not null number
  numeric of offset on online only open option or order out outer over partition percent plan
  precision primary prior procedure public range rank raw read real recursive references regexp
  release rename repeat replace require resource restrict return returning revoke right row
  row_number rowid rownum rows rule sample schema select separator session session_user set share
  show signal size smallint some spatial sql ssl start state sysdate system system_user table tag
  tags then to top trailing transaction trigger true uid union unique unsigned update usage use user
  using utc_date utc_time utc_timestamp value values varchar view virtual when where while window
  with write xor
]]):gmatch "%S+" do RESERVED[word] = true end

---@param request kdts.MappingRequest
---@return kdts.MappingDialect
local function dialect_of(request)
  return DIALECTS[request.job.source.scheme]
end

---@param request kdts.MappingRequest
---@param name string
---@return string quoted only where it must be
function syntax.name(request, name)
  local dialect = dialect_of(request)
  if name:find(dialect.bare) and not RESERVED[name:lower()] then return name end
  local open, close = dialect.marks:match "(.)(.)"
  if name:find("[%c\\%" .. close .. "]") then
    request:refuse(("KDTS cannot safely read the name %q"):format(name),
      "Leave it out, or read it through a view that renames it.")
  end
  return open .. name .. close
end

---@param request kdts.MappingRequest
---@param column kdts.ColumnPlan
---@return string
function syntax.constant(request, column)
  local dialect, value = dialect_of(request), column.constant
  if type(value) == "boolean" and dialect.numeric_flags then return value and "1" or "0" end
  if type(value) ~= "string" then return json.encode(value) end
  if dialect.backslash_escapes and value:find "\\" or dialect.empty_is_null and value == "" then
    request:refuse(('%s might change the constant "%s"'):format(request.title, column.name),
      "Use text that is not empty and has no backslash.")
  end
  return (dialect.text_prefix or "") .. "'" .. value:gsub("'", "''") .. "'"
end

---@param request kdts.MappingRequest
---@param sql string a user's
---@param list_item? boolean a comma could start another item
---@return string sql in brackets if it could reach past its own end
function syntax.fenced(request, sql, list_item)
  local enclosed = fragment.enclose(sql, sql_lexer.dialects[request.job.source.scheme])
  return (sql:find "%-%-" or sql:find "#" or list_item and sql:find ",") and enclosed or sql
end

---@param request kdts.MappingRequest
---@return kdts.SqlSyntax syntax for the conditions of the table's range
function syntax.of_range(request)
  local dialect = dialect_of(request)
  local column = request.stored[request.table.selection.range.column]
  local literal = assert(column.type.kind == "instant" and dialect.instant or dialect.wall)
  return {
    dialect = sql_lexer.dialects[request.job.source.scheme],
    second_digits = dialect.second_digits,
    quote_name = function(name) return syntax.name(request, name) end,
    time_literal = function(text) return literal:format(text) end,
  }
end

return syntax
