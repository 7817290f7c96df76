-- A kdts.Source for a system that is reached through ODBC. A dialect holds all that differs.
local Reader = require "kdts.connectors.sql.reader"
local Session = require "kdts.connectors.odbc.session"
local base = require "kdts.connectors.source.base"
local inspect = require "kdts.connectors.odbc.inspect"
local reads = require "kdts.connectors.odbc.reads"
local snapshot = require "kdts.connectors.odbc.snapshot"
local table_parts = require "kdts.connectors.sql.table_parts"

---What one type's values are, and how to select them whole. `%s` stands for the value.
---@class kdts.OdbcMapping
---@field native string
---@field type kdts.Type
---@field read? string default: the value itself
---@field unsortable? boolean
---@field probe? string gives the text for `literal`; default: as `read`
---@field literal? string of a key, with that text as `%s`; nil if no table is cut on this type
---@field note? string for the plan
---@field refusal? string why it cannot be read

---@class kdts.OdbcDialect
---@field syntax kdts.SqlSyntax|{ quote_text: fun(text: string): string }
---@field takes? string[]
---@field default_driver string
---@field login fun(endpoint: kdts.Endpoint, driver: string): table options of the C driver
---@field tls_hint string
---@field settings string[] statements for a new session
---@field unicode_probe string gives U+00E9, U+4E2D and U+1F600
---@field server fun(session: kdts.OdbcSession, endpoint: kdts.Endpoint): kdts.OdbcServer
---@field catalogue table<string, string> queries, with `%s` for the schema; see odbc/inspect.lua
---@field map fun(row: table): kdts.OdbcMapping of a row of `catalogue.columns`
---@field described fun(name: string, size: integer, digits: integer): table such a row, for a field
---@field now table<string, boolean> defaults that mean the current time, in lower case
---@field count_all? string in place of count(*)
---@field local_zone fun(session: kdts.OdbcSession): string?
---@field empty_is_null? boolean
---@field row_address? string orders the rows of a table that has no key
---@field begin_snapshot fun(session: kdts.OdbcSession)
---@field begin_hold string[] statements
---@field lock string keeps writers from the table `%s`, or fails within two seconds

---@class kdts.OdbcServer
---@field version string
---@field schema string the default one
---@field no_snapshot? string why the database offers none, as a note for the plan
---@field in_memory? table<string, true> by SQL name, the tables that no snapshot may touch

local odbc = {}

---@class kdts.OdbcSource: kdts.SqlReader
---@field endpoint kdts.Endpoint
---@field session kdts.OdbcSession
---@field server kdts.OdbcServer
---@field plain? kdts.OdbcSource for what is read outside the snapshot
---@field schema string of the last listing
---@field sql_names table<string, string> of the tables that were inspected
local Source = Reader.class(reads)
Source.greatest = nil -- a time would come as text in the session's format, not as it is read

---@param rules? kdts.TableRules
---@return string?
local function schema_in(rules)
  return rules and rules.read and rules.read.schema
end

---@param name string
---@param read_options? kdts.ReadOptions
---@return string
function Source:schema_of(name, read_options)
  return read_options and schema_in(read_options.rules_for(name)) or self.schema
end

function Source:list_tables(read_options)
  self.schema = schema_in(read_options and read_options.defaults) or self.server.schema
  local schemas = { [self.schema] = true }
  for _, name in ipairs(read_options and read_options.named or {}) do
    schemas[self:schema_of(name, read_options)] = true
  end
  local listing = {}
  for schema in pairs(schemas) do
    for _, listed in ipairs(inspect.list(self.session, schema)) do
      listing[#listing + 1] = self:schema_of(listed.name, read_options) == schema and listed or nil
    end
  end
  table.sort(listing, function(a, b) return a.name < b.name end)
  return listing
end

function Source:inspect(names, read_options)
  local catalogues, tables = {}, {}
  for index, name in ipairs(names) do
    local schema = self:schema_of(name, read_options)
    catalogues[schema] = catalogues[schema] or inspect.catalogue(self.session, schema)
    tables[index] = inspect.table(self.session, catalogues[schema], name)
    table.insert(tables[index].notes, #tables[index].notes + 1, self.server.no_snapshot)
    self.sql_names[name] = tables[index].details.from
  end
  return table_parts.note_tuning(tables, read_options, "split_by")
end

Source.inspect_views = base.opaque_views

function Source:left_behind()
  return inspect.other_objects(self.session, self.schema)
end

function Source:hidden_tables()
  return inspect.hidden_tables(self.session, self.schema)
end

function Source:local_zone()
  return self.session.dialect.local_zone(self.session)
end

---A view or a query may read any table.
---@param source_table kdts.SourceTable
---@return boolean
function Source:may_be_in_memory(source_table)
  local in_memory, details = self.server.in_memory or {}, source_table.details
  return (in_memory[details.from] or details.is_view and next(in_memory) or nil) ~= nil
end

function Source:is_outside_snapshot(selection)
  return self.server.no_snapshot ~= nil or self:may_be_in_memory(selection.table)
end

for _, method in ipairs { "check", "chunks", "count", "read" } do
  Source[method] = function(self, selection, ...)
    if not self:may_be_in_memory(selection.table) then
      return Reader[method](self, selection, ...)
    end
    self.plain = self.plain or odbc.source(self.session.dialect, self.endpoint)
    return Reader[method](self.plain, selection, ...)
  end
end

function Source:close()
  if self.plain then self.plain:close() end
  Reader.close(self)
end

function Source:begin_snapshot()
  if not self.server.no_snapshot then
    self.session.dialect.begin_snapshot(self.session)
  end
end

function Source:hold_writes(names)
  if self.server.no_snapshot then
    return nil
  end
  local sql_names = {}
  for _, named in ipairs(names or self:list_tables()) do
    local name = names and named or named.name
    local sql_name = self.sql_names[name] or inspect.sql_name(self.syntax, self.schema, name)
    sql_names[#sql_names + 1] = not (self.server.in_memory or {})[sql_name] and sql_name or nil
  end
  return snapshot.hold_writes(self.session.dialect, self.endpoint, sql_names)
end

---@param dialect kdts.OdbcDialect
---@param endpoint kdts.Endpoint
---@return kdts.OdbcSource
function odbc.source(dialect, endpoint)
  local session = Session.open(dialect, endpoint)
  local server = dialect.server(session, endpoint)
  return setmetatable({
    endpoint = endpoint, session = session, server = server, schema = server.schema, sql_names = {},
    version = server.version, syntax = dialect.syntax, connection = session.connection,
    takes = { "split_by", table.unpack(dialect.takes or {}) }, count_all = dialect.count_all,
  }, Source)
end

return odbc
