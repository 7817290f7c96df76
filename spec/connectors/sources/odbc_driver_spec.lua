local Session = require "kdts.connectors.odbc.session"
local core = require "kdts.core"
local databases = require "spec.support.databases"
local mock = require "spec.support.odbc"
local scratch = require "spec.support.scratch"
local sources = require "kdts.connectors.sources"
local support = require "spec.connectors.sources.support"
local url = require "kdts.base.url"

describe("the ODBC module, through real drivers,", function()
  local database, connection
  lazy_setup(function() database = databases.postgresql() end)
  before_each(function()
    local options = { connection_string = mock.connection_string(database) }
    connection = assert(core.connect("odbc", options))
  end)
  after_each(function() connection:close() end)

  local function read(sql, forms, through)
    through = through or connection
    assert(through:start_read { sql = sql, forms = forms })
    local cursor = { read = function(_, batch)
      local more, err = through:read(batch)
      return err and error(err) or more
    end }
    return support.read({ read = function() return cursor end }, { fields = forms })
  end

  local CASES = {
    { "int", "'-9223372036854775808'::int8", "-9223372036854775808" },
    { "int", "9223372036854775807", "9223372036854775807" },
    { "decimal", ("9"):rep(28) .. ".0123456789", ("9"):rep(28) .. ".0123456789" },
    { "decimal", "'-.50'::varchar(9)", "-0.50" },
    { "decimal", "'1.5E+70'::varchar(9)", "15" .. ("0"):rep(69) },
    { "float64", "0.1::float8 + 0.2", "0.30000000000000004" },
    { "float64", "'5e-324'::float8", "5e-324" },
    { "float64", "'-0'::float8", "-0" },
    { "float64", "'-Infinity'::float8", "-Infinity" },
    { "float32", "0.1::float4", "0.10000000149011612" },
    { "timestamp", "'2024-02-29 23:59:59.123456789'::text", "2024-02-29 23:59:59.123456789" },
    { "instant", "'0001-01-01 05:30:00.0000001 +05:30'", "0001-01-01 00:00:00.0000001+00:00" },
    { "duration", "'-02 03:04:05.5'::text", "-51:04:05.5" },
    { "duration", "'-00 00:00:00.25'::text", "-00:00:00.25" },
    { "text", "'😀😀温é'::varchar(4)", "😀😀温é" },
    { "text", "''::varchar(1)", "" },
    { "text", "E'a\\r\\nb\\n {d} ? '::varchar(20)", "a\r\nb\n {d} ? " },
    { "text", "NULL::varchar(1)", false },
    { "float64", "NULL::float8", false },
  }

  for name, last in pairs { ["in blocks"] = "''::varchar(1)", ["one by one"] = "''::text" } do
    it("reads exact values " .. name, function()
      local forms, list, expected = {}, {}, {}
      for index, case in ipairs(CASES) do
        forms[index], list[index], expected[index] = table.unpack(case)
      end
      forms[#forms + 1], list[#list + 1], expected[#expected + 1] = "text", last, ""
      assert.same({ expected }, (read("SELECT " .. table.concat(list, ", "), forms)))
    end)
  end

  it("keeps every row across blocks", function()
    local rows = read("SELECT generate_series(1, 2501)", { "int" })
    assert.equal(2501, #rows)
    for number, row in ipairs(rows) do assert(row[1] == tostring(number)) end
  end)

  it("joins the pieces of long values, whatever falls on their edges", function()
    for _, size in ipairs { 0, 32767, 32768, 65536, 65537, 200001 } do
      local rows = read(("SELECT repeat('a', %d) || '😀', decode(repeat('00', %d), 'hex'), 7")
        :format(size, size), { "text", "bytes", "int" })
      assert.is_true(rows[1][1] == ("a"):rep(size) .. "😀")
      assert.is_true(rows[1][2] == "\\x" .. ("00"):rep(size))
      assert.equal("7", rows[1][3])
    end
  end)

  it("marks a value that it cannot read, and goes on", function()
    local _, kinds = read("VALUES ('1500-02-29', '~'), ('1600-02-29', '1')", { "date", "decimal" })
    assert.same({ { "invalid", "invalid" }, { "date", "decimal" } }, kinds)
  end)

  it("never shortens a value that is longer than its column was said to be", function()
    local text = ("DRIVER={SQLite3};Database=%s/long.db"):format(scratch.folder())
    local sqlite <close> = assert(core.connect("odbc", { connection_string = text }))
    assert(sqlite:execute "CREATE TABLE t (v VARCHAR(2))")
    assert(sqlite:execute "INSERT INTO t VALUES ('much too long'), ('ok')")
    local _, kinds = read("SELECT v FROM t", { "text" }, sqlite)
    assert.same({ { "invalid" }, { "text" } }, kinds)
  end)

  it("classifies errors by SQLSTATE", function()
    for state, kind in pairs { ["42000"] = "failed", ["40001"] = "conflict",
      ["08006"] = "connection", ["08004"] = "failed" } do
      local _, err = connection:execute(("DO $$BEGIN RAISE '温度' USING ERRCODE = '%s'; END$$")
        :format(state))
      assert.same({ state, kind }, { err.code, err.kind })
      assert.matches("温度", err.message)
    end
  end)

  it("takes neither a late error nor a cut connection for the end", function()
    local late = "SELECT 1 / (1500 - n) FROM generate_series(1, 2000) n"
    assert.equal("22012", support.failure(read, late, { "int" }).code)
    local cut = "SELECT CASE n WHEN 1500 THEN pg_terminate_backend(pg_backend_pid())::int END"
      .. " FROM generate_series(1, 2000) n"
    assert.equal("connection", support.failure(read, cut, { "int" }).kind)
  end)

  local function open(unicode_probe, user, password)
    local text = mock.connection_string(user):match ";(.*)" .. ";PWD=" .. password
    Session.open({
      default_driver = mock.DRIVER, settings = {}, tls_hint = "", unicode_probe = unicode_probe,
      login = function() return { connection_string = text } end,
    }, url.parse(("sqlserver://u:%s@127.0.0.1/D"):format(password))).connection:close()
  end

  it("keeps the password out of a refused login, even where the server quotes it", function()
    local stranger = { port = database.port, name = database.name, user = "hunter3" }
    local err = support.failure(open, "", stranger, "hunter3")
    assert.matches('authentication failed for user "***"', err.message, 1, true)
  end)

  it("refuses a connection that changes characters", function()
    open("SELECT 'é中😀'", database, "unused")
    assert.matches("Unicode", support.failure(open, "SELECT 'é??'", database, "unused").message)
  end)

  it("passes any password in braces", function()
    local password = "a;UID=x}}{ é}"
    local user = database:as_new_user(password)
    local text = mock.connection_string(user) .. ";PWD=" .. Session.braced(password)
    local other <close> = assert(core.connect("odbc", { connection_string = text }))
    assert.equal(user.user, other:query("SELECT current_user")[1][1])
  end)
end)

describe("opening an ODBC source", function()
  local function failure(text)
    return support.failure(function() sources.open(url.parse(text)) end)
  end

  it("names a missing driver and the fix, and not the password", function()
    for _, scheme in ipairs { "oracle", "sqlserver" } do
      local err = failure(scheme .. "://u:hunter2@127.0.0.1/D?driver=Absent")
      assert.matches('the ODBC driver "Absent" cannot be loaded', err.message)
      assert.matches("odbcinst -q -d", err.hint, 1, true)
      assert.not_matches("hunter2", err.message)
    end
  end)

  local function login(text, driver)
    local endpoint = url.parse(text)
    return require("kdts.connectors." .. endpoint.scheme .. ".login")(endpoint,
      driver or "ODBC Driver 18 for SQL Server").connection_string
  end

  it("verifies TLS beyond loopback, and escapes values", function()
    assert.matches("Database={a;b};UID={u};PWD={p}};x};Encrypt=yes;TrustServerCertificate=no;",
      login "sqlserver://u:p%7D%3Bx@db.example/a%3Bb", 1, true)
    assert.matches("(PROTOCOL=TCPS)(HOST=db.example)(PORT=1521))(CONNECT_DATA=(SERVICE_NAME=S))"
      .. "(SECURITY=(SSL_SERVER_DN_MATCH=TRUE)(MY_WALLET_DIRECTORY=/w)));",
      login "oracle://u@db.example/O?service=S&wallet=/w", 1, true)
    assert.matches("(PROTOCOL=TCP)", login "oracle://u@127.0.0.1/O", 1, true)
  end)

  it("refuses what a driver would misread or ignore", function()
    for text, message in pairs {
      ["sqlserver://u@db.example/D"] = "TLS cannot be ensured",
      ["oracle://u:a%3Bb@db.example/O"] = "this password",
      ["oracle://u@db.example/O?service=S)(X"] = "this service",
      ["oracle://u@db.example/O?service=S&sid=T"] = "either a SID or a service",
    } do
      assert.matches(message, support.failure(login, text, "FreeTDS").message)
    end
  end)
end)
