-- The PostgreSQL database that holds the rows: one schema for each KaiwuDB database.
local client = require "spec.support.kaiwudb_mock.client"
local fault = require "spec.support.kaiwudb_mock.fault"
local sql = require "spec.support.kaiwudb_mock.sql"

local storage = {}
storage.__index = storage

-- Unlike PostgreSQL, KaiwuDB stores NUL and bad UTF-8. Each such byte becomes a private character.
local STAND_IN_BASE, STAND_IN = 0x10FE00, "\xF4\x8F[\xB8-\xBB]."
local MAX_NAME_BYTES = 63

local SETUP = [[
  CREATE SCHEMA defaultdb;
  CREATE SCHEMA kwdb_internal;
  SET search_path = kwdb_internal;
  CREATE SEQUENCE row_ids START 1000000000000000000;
  CREATE FUNCTION unique_rowid() RETURNS int8 RETURN nextval('kwdb_internal.row_ids');
  CREATE FUNCTION to_json(anyelement) RETURNS jsonb LANGUAGE sql AS 'SELECT to_jsonb($1)';
  CREATE FUNCTION convert_to(text, name) RETURNS bytea STRICT RETURN (
    SELECT coalesce(string_agg(pg_catalog.convert_to(part, $2), '\x00' ORDER BY place), '')
    FROM string_to_table($1, U&'\+10FE00') WITH ORDINALITY AS parts (part, place));
  CREATE FUNCTION spell(timetz) RETURNS text STRICT RETURN regexp_replace(
    regexp_replace(format('%s', $1), '[+-]\d\d$', '\&:00'), '[+-]\d\d:\d\d$', '\&:00');
  CREATE FUNCTION spell(timestamptz) RETURNS text STRICT RETURN format('%s:00', $1);
  CREATE CAST (timetz AS text) WITH FUNCTION spell(timetz);
  CREATE CAST (timestamptz AS text) WITH FUNCTION spell(timestamptz);
  CREATE FUNCTION refuse_cast() RETURNS text LANGUAGE plpgsql AS $$ BEGIN
    RAISE 'the KaiwuDB mock does not model this cast' USING ERRCODE = 'XXDBL'; END $$;
  CREATE FUNCTION spell(float8) RETURNS text RETURN refuse_cast();
  CREATE FUNCTION spell(pg_lsn) RETURNS text RETURN refuse_cast();
  CREATE FUNCTION to_count(pg_lsn) RETURNS int8 RETURN refuse_cast()::int8;
  CREATE CAST (float8 AS text) WITH FUNCTION spell(float8);
  CREATE CAST (pg_lsn AS text) WITH FUNCTION spell(pg_lsn);
  CREATE CAST (pg_lsn AS int8) WITH FUNCTION to_count(pg_lsn);
]]

local address
local aliases, long_names = {}, {}

function storage.connect()
  local self = setmetatable({ link = client.connect(address, 0) }, storage)
  self:run("SET TIME ZONE 'UTC'; SET extra_float_digits = 3; SET jit = off")
  return self
end

function storage.prepare(postgresql)
  address = postgresql
  local link <close> = client.connect(address)
  local problem = client.query(link, SETUP).error
  assert(not problem, problem and problem.message)
end

-- Returns the reply, which may hold an error.
function storage:try(statement)
  local reply = client.query(self.link, statement)
  self.status = reply.status
  return reply
end

function storage:run(statement)
  local reply = self:try(statement)
  return reply.error and error(reply.error, 0) or reply
end

function storage:close() self.link:close() end

storage.__close = storage.close

local function stand_in(byte) return utf8.char(STAND_IN_BASE + byte:byte()) end

function storage.text(text)
  if text:find("[\0\128-\255]") then
    if text:find(STAND_IN) then
      fault.unmodelled("the characters U+10FE00 to U+10FEFF")
    end
    text = text:gsub(utf8.len(text) and "\0" or "[\0\128-\255]", stand_in)
  end
  return "'" .. text:gsub("'", "''") .. "'"
end

local function original_byte(character)
  return string.char(utf8.codepoint(character) - STAND_IN_BASE)
end

function storage.original_text(text) return (text:gsub(STAND_IN, original_byte)) end

function storage.bytes(bytes) return "'\\x" .. sql.hex(bytes) .. "'" end

-- PostgreSQL would cut a long name short, so it gets an alias.
function storage.name(name)
  if #name > MAX_NAME_BYTES and not aliases[name] then
    long_names[#long_names + 1] = name
    aliases[name] = "long name " .. #long_names
  end
  return '"' .. (aliases[name] or name):gsub('"', '""') .. '"'
end

function storage.original_name(name)
  return long_names[tonumber(name:match("^long name (%d+)$"))] or name
end

-- Joins `format(item)` over `items` with commas.
function storage.list(items, format)
  local parts = {}
  for index, item in ipairs(items) do
    parts[index] = format(item)
  end
  return table.concat(parts, ", ")
end

function storage.column_names(columns)
  return storage.list(columns, function(column) return storage.name(column.name) end)
end

return storage
