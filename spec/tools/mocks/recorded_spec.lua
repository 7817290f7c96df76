-- Replays what a real KaiwuDB 3.2.1 answered, against the mock or against the server in
-- KDTSLUA_TEST_KAIWUDB. There it changes cluster settings for a moment, so run it alone.
local cjson = require "cjson"
local client = require "spec.support.kaiwudb_mock.client"
local fault = require "spec.support.kaiwudb_mock.fault"
local kaiwudb = require "spec.support.servers.kaiwudb"
local sql = require "spec.support.kaiwudb_mock.sql"

local TIMEOUT_S = 120
local NO_CASTS = "kdtslua never casts a time or a float to a number or to text on the server"
local NO_DIGESTS = "kdtslua computes digests itself, from the rows that it reads back"
local NO_DEFINITIONS = "kdtslua reads names and types, never a rendered definition"

-- Lines that the mock must refuse rather than answer, by their "about", with the reason.
local UNMODELLED = {
  ["introspect: definition"] = NO_DEFINITIONS,
  ["introspect: relational definition"] = NO_DEFINITIONS,
  ["trap: a timestamp cast to INT8 is exact here"] = NO_CASTS,
  ["trap: but not in a filter"] = NO_CASTS,
  ["trap: a lone cast of FLOAT8 to text is lossy (1e21, 0.30000000000000004); "
    .. "inside the digest below it is exact"] = NO_CASTS,
  ["chunks: rows per hour"] = "kdtslua cuts chunks at the source, so it needs no time_bucket()",
  ["digest: the text and FNV-1a of each row"] = NO_DIGESTS,
  ["digest: order-free, whole table"] = NO_DIGESTS,
  ["digest: an empty range"] = NO_DIGESTS,
  ["replay: same digest"] = NO_DIGESTS,
}

-- Columns that the mock spells in its own way, and that are compared only on a real server.
local UNMODELLED_COLUMNS = { ["introspect: constraints"] = "details" }

local function script(name)
  local lines = {}
  for line in io.lines("spec/fixtures/kaiwudb/" .. name) do
    lines[#lines + 1] = cjson.decode(line)
  end
  return lines
end

local function map(items, change)
  local changed = {}
  for index, item in ipairs(items or {}) do
    changed[index] = change(item)
  end
  return items and changed
end

local function bytes(value)
  return type(value) == "table" and sql.unhex(value.hex) or value ~= cjson.null and value
end

local function connect(server, user, database)
  local address = { host = server.host, port = server.port, user = user, database = database }
  return client.connect(address, TIMEOUT_S)
end

local function send(link, line)
  if not (line.params or line.binary_results) then
    local data = line.copy_data
    return client.query(link, line.sql, type(data) == "string" and { data } or data or {})
  end
  return client.execute(link, line.sql, {
    oids = line.param_types or {},
    values = map(line.params or {}, bytes),
    formats = map(line.params or {}, function(value) return type(value) == "table" and 1 or 0 end),
    binary_results = line.binary_results,
  })
end

local function unversioned(value) return value and (value:match "^KaiwuDB " or value) end

-- Leaves out what differs from build to build or from plan to plan: the words of an error, the
-- version, and the count in a SELECT's tag, which is often 0 on a time-series table.
local function essence(reply, column_of, value_of)
  return {
    sqlstate = reply.error and reply.error.sqlstate,
    tag = reply.tag and reply.tag:gsub("^SELECT %d+", "SELECT"),
    notices = reply.notices,
    columns = not reply.error and map(reply.columns, column_of) or nil,
    rows = not reply.error and map(reply.rows, function(row)
      return map(row, function(value) return unversioned(value_of(value)) end)
    end) or nil,
  }
end

local function drop_column(line, name)
  for position, column in ipairs(line.columns) do
    if (column.name or column[1]) == name then
      for _, row in ipairs { line.columns, table.unpack(line.rows) } do
        table.remove(row, position)
      end
    end
  end
end

local function same(value) return value end

local function check_reply(line, reply)
  local message = reply.error and reply.error.message
  if not kaiwudb.is_real and UNMODELLED[line.about] then
    return assert.equal(fault.UNMODELLED, reply.error and reply.error.sqlstate, message)
  elseif not kaiwudb.is_real and UNMODELLED_COLUMNS[line.about] then
    drop_column(line, UNMODELLED_COLUMNS[line.about])
    drop_column(reply, UNMODELLED_COLUMNS[line.about])
  end
  local actual = essence(reply, function(column) return { column.name, column.oid } end, same)
  assert.same(essence(line, same, bytes), actual, message)
  assert.equal(({ open = "T", failed = "E" })[line.txn] or "I", reply.status)
end

local function check_greeting(line, greeting)
  assert.is_nil(greeting.error)
  for name, value in pairs(line.startup or {}) do
    assert.equal(unversioned(value), unversioned(greeting.settings[name]), name)
  end
end

describe("KaiwuDB", function()
  local server, link

  lazy_setup(function() server = kaiwudb.start() end)

  describe("answers as recorded:", function()
    lazy_teardown(function() link:close() end)

    for number, line in ipairs(script "recorded.jsonl") do
      it(("line %d, %s"):format(number, line.about), function()
        if not line.connect then
          return check_reply(line, send(link, line))
        elseif link then
          link:close()
        end
        local greeting
        link, greeting = connect(server, line.connect.user, line.connect.dbname)
        check_greeting(line, greeting)
      end)
    end
  end)

  describe("accepts or refuses as recorded:", function()
    local cases = script "ddl-cases.jsonl"

    lazy_setup(function() link = connect(server, "root", "defaultdb") end)

    lazy_teardown(function()
      for _, case in ipairs(cases) do
        local name = case.accepted and case.sql:match "^CREATE [TS ]*DATABASE (%l+)"
        if name then
          assert.is_nil(client.query(link, ("DROP DATABASE %s CASCADE"):format(name)).error)
        end
      end
      link:close()
    end)

    for number, case in ipairs(cases) do
      it(("case %d, %s"):format(number, case.sql:match "^[^(]*"), function()
        local reply = send(link, case)
        local problem = reply.error or {}
        assert.same(
          { bytes(case.sqlstate), case.tag },
          { problem.sqlstate or false, reply.tag },
          problem.message
        )
      end)
    end
  end)
end)
