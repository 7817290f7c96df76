-- The grammar and limits of time-series databases and tables.
local catalog = require "spec.support.kaiwudb_mock.catalog"
local fault = require "spec.support.kaiwudb_mock.fault"
local sql = require "spec.support.kaiwudb_mock.sql"
local tables = require "spec.support.kaiwudb_mock.timeseries.tables"
local time = require "spec.support.kaiwudb_mock.time"
local types = require "spec.support.kaiwudb_mock.types"
local values = require "spec.support.kaiwudb_mock.timeseries.values"

local ddl = {}

local DAY_S = 86400
local MAX_DURATION_S = 1000 * 365 * DAY_S
local UNITS_S = {
  s = 1,
  second = 1,
  m = 60,
  minute = 60,
  h = 3600,
  hour = 3600,
  d = DAY_S,
  day = DAY_S,
  w = 7 * DAY_S,
  week = 7 * DAY_S,
  mon = 30 * DAY_S,
  month = 30 * DAY_S,
  y = 365 * DAY_S,
  year = 365 * DAY_S,
}
local MAX_WIDTHS = { CHAR = 1023, NCHAR = 255, VARCHAR = 65534, NVARCHAR = 16383, VARBYTES = 65534 }
local DEFAULT_WIDTHS = { VARCHAR = 254, NVARCHAR = 63, VARBYTES = 254 }
local TAG_TYPES = sql.set "BOOL INT2 INT4 INT8 FLOAT4 FLOAT8 CHAR NCHAR VARCHAR VARBYTES"
local COLUMN_ONLY_TYPES = sql.set "TIMESTAMP TIMESTAMPTZ NVARCHAR GEOMETRY"
local CONSTRAINTS = sql.set "primary unique check references constraint foreign index"

local function check_name(name, max_bytes)
  local message =
    "invalid name: %s, naming of time series objects only supports letters, numbers and symbols"
  fault.unless(not name:find("[^%g%s]"), "42602", message, name)
  fault.unless(#name <= max_bytes, "42602", 'name "%s" exceeds max length (%d)', name, max_bytes)
end

-- Returns the seconds, the text and the unit's seconds.
local function read_duration(cursor, what)
  local count = cursor:integer()
  local unit_s = UNITS_S[cursor:peek()] or cursor:refuse()
  local text = count .. cursor:take()
  fault.unless(count <= MAX_DURATION_S // unit_s, "22023", "%s %s is out of range", what, text)
  return count * unit_s, text, unit_s
end

local function read_comment(cursor)
  return (cursor:accept("comment =") or cursor:accept("comment")) and cursor:text() or nil
end

function ddl.read_database(cursor, database)
  database.timeseries = true
  check_name(database.name, 63)
  if cursor:accept("retentions") then
    database.lifetime_s = read_duration(cursor, "retention")
  end
  if cursor:accept("partition interval") then
    local seconds, text, unit_s = read_duration(cursor, "partition interval")
    fault.unless(seconds > 0 and unit_s >= DAY_S, "22023", "partition interval %s is invalid", text)
  end
  read_comment(cursor)
end

local function read_type(cursor, name, role)
  local type = types.parse(cursor)
  fault.unless(not type.serial, "0A000", "SERIAL column is not supported in timeseries table")
  local allowed = TAG_TYPES[type.base] or role ~= "tag" and COLUMN_ONLY_TYPES[type.base]
  local message = "column %s: unsupported type %s in timeseries table"
  fault.unless(allowed and not type.varying, "42809", message, name, type.name)
  if role == "time" then
    message = "column %s: the 1st column's type in timeseries table must be TimestampTZ"
    fault.unless(type.family == "timestamp", "42804", message, name)
  end
  if type.family == "timestamp" then
    local digits = type.sizes[1] or 3
    fault.unless(time.UNITS_PER_SECOND[digits], "42611", "precision %d out of range", digits)
    type = types.new(role == "time" and "TIMESTAMPTZ" or type.base, { digits })
    type.digits, type.stored = digits, digits == 9 and time.NANOSECOND_TYPE or type.base
  elseif MAX_WIDTHS[type.base] then
    type.width = type.width or DEFAULT_WIDTHS[type.base]
    local fits = type.width >= 1 and type.width <= MAX_WIDTHS[type.base]
    fault.unless(fits, "42809", "column %s: unsupported width of %s", name, type.base)
    type.stored = type.stored:match("^%a+") -- the width is checked on write, where KaiwuDB does so
  end
  return type
end

local function read_default(cursor, column)
  local token = (cursor:accept("-") and "-" or "") .. cursor:take()
  local is_call = cursor:peek() == "("
  local message = "column %s can only be set constant as default value"
  fault.unless(
    not is_call or token == "now" and cursor:accept("( )"),
    "0A000",
    message,
    column.name
  )
  values.stored(column, token)
  column.default, column.default_token = is_call and "now()" or token, token
  if token:find("^'") then -- the server drops the apostrophes inside a default
    column.default_token = "'" .. token:gsub("'", "") .. "'"
  end
end

local function refuse_constraint(cursor)
  local word = cursor:peek()
  fault.unless(not CONSTRAINTS[word], "0A000", "%s is not supported in timeseries table", word)
end

local function read_column(cursor, relation, role)
  refuse_constraint(cursor)
  local name = cursor:name()
  check_name(name, 128)
  local column = { name = name, role = role, type = read_type(cursor, name, role), nullable = true }
  while cursor:peek() ~= "," and cursor:peek() ~= ")" do
    refuse_constraint(cursor)
    if cursor:accept("not null") then
      column.nullable = false
    elseif role ~= "tag" and cursor:accept("default") then
      read_default(cursor, column)
    elseif not cursor:accept("null") then
      column.comment = read_comment(cursor) or cursor:refuse()
    end
  end
  local twin = catalog.named(relation.columns, name)
  if twin then
    fault.raise(twin.role == role and "42701" or "XXUUU", 'duplicate column name: "%s"', name)
  end
  table.insert(relation.columns, column)
  return column
end

local function check_tag_width(tag, max_width)
  local message = "tag %s: %d exceeded the maximum width limit of the type"
  fault.unless(tag.type.width <= max_width, "42611", message, tag.name, tag.type.width)
end

local function read_primary_tag(cursor, relation)
  local name = cursor:name()
  local tag =
    fault.unless(catalog.named(relation.tags, name), "42602", "primary tag %s is not a tag", name)
  local type = tag.type
  fault.unless(not tag.nullable, "23502", "tag %s can not be a nullable tag as primary tag", name)
  local allowed = type.family ~= "float" and type.family ~= "bytes"
  fault.unless(
    allowed,
    "42809",
    "data type %s is not supported for primary tag %s",
    type.name,
    name
  )
  if type.base == "VARCHAR" then
    type.width = type.sizes[1] or 64
    check_tag_width(tag, 128)
  end
  tag.primary = true
  table.insert(relation.row_columns, tag)
  return tag
end

local function read_columns(cursor, relation)
  relation.row_columns = cursor:list(
    function() return read_column(cursor, relation, relation.columns[1] and "value" or "time") end
  )
  local first, count = relation.columns[1], #relation.columns
  fault.unless(count >= 2, "42P16", "ts table must have at least 2 columns")
  fault.unless(count <= 4096, "XXUUU", "the number of columns exceeded the maximum value 4096")
  fault.unless(
    not first.nullable,
    "23502",
    "the 1st TimestampTZ column %s must be not null",
    first.name
  )
end

local function read_tags(cursor, relation)
  cursor:expect("tags")
  relation.tags = cursor:list(function()
    local tag = read_column(cursor, relation, "tag")
    if tag.type.base == "NCHAR" then
      check_tag_width(tag, 254)
    end
    return tag
  end)
  fault.unless(#relation.tags <= 128, "XXUUU", "the number of tags exceeded the maximum value 128")
  cursor:expect("primary tags")
  relation.primary_tags = cursor:list(function() return read_primary_tag(cursor, relation) end)
  fault.unless(#relation.primary_tags <= 4, "54000", "the max number of primary tags is 4")
end

-- Only text is widened, and the column loses its default.
function ddl.alter_table(session, cursor)
  local relation = catalog.relation(session, cursor:path(), "create")
  local is_tag = cursor:accept("alter tag")
  local _ = is_tag or cursor:accept("alter column")
    or fault.unmodelled("this ALTER of a time-series table")
  local column = catalog.column(relation, cursor:name())
  cursor:expect("type")
  local old, new = column.type, read_type(cursor, column.name, column.role)
  cursor:finish()
  fault.unless(not column.primary, "42809", 'tag "%s" is a primary tag', column.name)
  fault.unless(is_tag == (column.role == "tag"), "42809", "%s is of another kind", column.name)
  if old.base ~= new.base or not old.width then
    fault.unmodelled("changing a time-series column's type")
  end
  fault.unless(new.width == old.width or new.width > old.width and old.family == "text", "42804",
    'column: "%s": cannot convert %s to %s', column.name, old.name, new.name)
  if new.width > old.width then
    column.type, column.default, column.default_token = new, nil, nil
  end
end

function ddl.check_table_name(name) check_name(name, 128) end

function ddl.create_table(session, cursor, relation)
  relation.timeseries, relation.kind = true, "TIME SERIES TABLE"
  ddl.check_table_name(relation.name)
  read_columns(cursor, relation)
  read_tags(cursor, relation)
  relation.lifetime_s = relation.database.lifetime_s
  if cursor:accept("retentions") then
    relation.lifetime_s, relation.retention = read_duration(cursor, "retention")
  end
  relation.comment = read_comment(cursor)
  if cursor:accept("with hash") then
    local buckets = cursor:list(cursor.integer)[1]
    fault.unless(buckets > 0 and buckets <= 50000, "42601", "The hash num must be > 0 and <= 50000")
  end
  cursor:finish()
  tables.create(session, relation)
end

return ddl
