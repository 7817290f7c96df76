-- Mocks of Oracle and SQL Server: PostgreSQL, reached through its real ODBC driver, with the
-- vendor's catalogue views and functions from spec/fixtures/odbc/. What PostgreSQL cannot parse is
-- respelt here. They show that the readers hold together, not that a vendor's server agrees.
local core = require "kdts.core"

local mock = { DRIVER = "PostgreSQL Unicode" }

local RESPELLINGS = {
  oracle = {
    { "^ALTER SESSION.*", "SET TIME ZONE 'UTC'" },
    { "^SET TRANSACTION READ ONLY$", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY" },
    { " WAIT 2$", " NOWAIT" },
    { "^SELECT TO_CHAR%(SYSTIMESTAMP.*", "SELECT zone FROM clock" },
    { "TO_CHAR%(", "oracle_text(" },
    { "ORDER BY ROWID$", "ORDER BY ctid" },
  },
  sqlserver = {
    { "^SET LANGUAGE.*", "SET TIME ZONE 'UTC'" },
    { "^SET LOCK_TIMEOUT 2000$", "SET lock_timeout = 200" },
    { "^SELECT DATENAME%(TZOFFSET.*", "SELECT zone FROM clock" },
    { "COUNT_BIG", "count" },
    { "(%$%l+_id) AS ", '"%1" AS ' },
    { "^IF @@TRANCOUNT > 0 ", "" },
    { "^SET TRANSACTION .* SNAPSHOT$", "SET default_transaction_isolation = 'repeatable read'" },
    { "^DECLARE .* FROM (.*) WITH %(TABLOCK, HOLDLOCK%)$", "LOCK TABLE %1 IN SHARE MODE" },
    { "^SELECT TOP 1 (.*)", "SELECT %1 LIMIT 1" },
    { "%[(.-)%]", '"%1"' },
    { "%f[%w]N'", "'" },
    { " COLLATE [%w_]+", "" },
    { "CAST%(0x(%x*) AS NVARCHAR%(%d+%)%)", "from_utf16('%1')" },
    { "CONVERT%(VARCHAR%(MAX%), CAST%(CAST(%b()) AS VARBINARY%(MAX%)%), 1%)", "utf16(CAST%1)" },
    { "CONVERT%(VARCHAR%(40%), ", "styled(" },
    { "CONVERT%(DATETIME2?[%d()]*, (%b''), 121%)", "TIMESTAMP %1" },
    { "VARBINARY%(MAX%)", "BYTEA" },
    { "NVARCHAR%(MAX%)", "TEXT" },
    { "NVARCHAR", "VARCHAR" },
    { "AS DATETIME2%)", "AS TIMESTAMP)" },
  },
}

---Unless `at_once`, the driver asks the server for rows as they are fetched.
function mock.connection_string(database, at_once)
  return ("DRIVER={%s};Server=127.0.0.1;Port=%d;Database=%s;UID=%s;UseDeclareFetch=%d;Fetch=100;"
    .. "ByteaAsLongVarBinary=1;LFConversion=0;CommLog=0;Protocol=7.4-1"):format(
      mock.DRIVER, database.port, database.name, database.user, at_once and 0 or 1)
end

local function respelling(connection, system)
  local function respell(sql)
    for _, rule in ipairs(RESPELLINGS[system]) do sql = sql:gsub(rule[1], rule[2]) end
    return sql
  end
  -- Oracle's driver has its own state for a table that does not exist.
  local function query(_, sql)
    local rows, err = connection:query(respell(sql))
    if err and err.code == "42P01" then err.code = "42S02" end
    return rows, err
  end
  local function close() connection:close() end
  return setmetatable({
    execute = function(_, sql) return connection:execute(respell(sql)) end,
    query = query,
    start_read = function(_, request)
      return connection:start_read { sql = respell(request.sql), forms = request.forms }
    end,
    read = function(_, batch) return connection:read(batch) end,
    close = close,
  }, { __close = close })
end

---Sends this process's ODBC connections to the mock, until the result is called.
function mock.install(system, database_name)
  local connect = core.connect
  function core.connect(driver, options)
    if driver ~= "odbc" then return connect(driver, options) end
    local text = options.connection_string
    local port = tonumber(text:match "PORT=(%d+)" or text:match ",(%d+)}")
    options.connection_string =
      mock.connection_string({ port = port, name = database_name, user = "postgres" }, true)
    local connection, err = connect(driver, options)
    return connection and respelling(connection, system), err
  end
  return function() core.connect = connect end
end

---Gives a PostgreSQL database the vendor's catalogue, and returns the mock's URL.
function mock.dress(database, system)
  local file <close> = assert(io.open(("spec/fixtures/odbc/%s.sql"):format(system)))
  database:run(file:read "a")
  return ("%s://mover@127.0.0.1:%d/FLEET"):format(system, database.port)
end

---Fields for a recipe that install the mock in the process that loads it.
function mock.recipe_fields(system, database)
  local path = require("lfs").currentdir() .. "/spec/support/odbc.lua"
  return ("description = dofile(%q).install(%q, %q) and 'From a mock.'")
    :format(path, system, database.name)
end

return mock
