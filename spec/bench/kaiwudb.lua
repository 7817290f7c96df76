-- MariaDB into a real KaiwuDB, against the same server taking rows that are ready to send.
local core = require "kdts.core"
local data = require "spec.bench.data"
local databases = require "spec.support.databases"
local measure = require "spec.bench.measure"
local scratch = require "spec.support.scratch"
local targets = require "kdts.connectors.targets"
local url = require "kdts.base.url"

local CONNECTIONS, SERIES_ROWS, RELATIONAL_ROWS = 2, 20000, 5000
local TAGS = { "--time", "ts", "--primary-tags", "device", "--tags", "site" }

-- MariaDB prints doubles with the digits that give them back.
local LITERALS = [[SELECT CONCAT('(', CONCAT_WS(',', id,
  TIMESTAMPDIFF(MICROSECOND, '1970-01-01', ts) DIV 1000, QUOTE(device), QUOTE(site), status,
  temp, hum, press, volt, energy, QUOTE(note)), ')') FROM sensor]]

local function each_batch(source, sql, width, rows, visit)
  local connection <close> = assert(core.connect("mysql", {
    host = source.host, port = source.port, user = source.user, database = source.name, tls = "off",
  }))
  assert(connection:start_read { sql = sql })
  local batch = core.batch(width, rows, 1 << 30)
  while connection:read(batch) do
    visit(batch)
    batch = core.batch(width, rows, 1 << 30)
  end
end

---Whole INSERT statements of literals.
local function ready_statements(source)
  local sends = {}
  each_batch(source, LITERALS, 1, SERIES_ROWS, function(batch)
    local rows = {}
    for row = 1, #batch do
      rows[row] = batch:text(row, 1)
    end
    batch:close()
    local sql = ("INSERT INTO sensor (%s) VALUES %s"):format(data.COLUMNS, table.concat(rows, ","))
    sends[#sends + 1] = function(target) target:execute(sql) end
  end)
  return sends
end

---Prepared statements need a client, so these are batches in memory for kdtslua's own writer.
local function ready_batches(source, table_plan)
  local sends, writer = {}, nil
  local converter = core.converter(table_plan.columns)
  each_batch(source, "SELECT * FROM sensor", table_plan.width, RELATIONAL_ROWS, function(batch)
    assert(#converter:convert(batch) == 0)
    sends[#sends + 1] = function(target)
      writer = writer or target:writer(table_plan)
      assert(not writer:write(batch, 1, #batch))
    end
  end)
  return sends
end

local function send_all(sends, database, engine)
  local started, workers = core.system.now(), {}
  for share = 1, CONNECTIONS do
    workers[share] = assert(core.process.spawn(function(parent)
      local target = targets.open(url.parse(database.url), engine)
      for index = share, #sends, CONNECTIONS do
        sends[index](target)
      end
      parent:send "sent"
    end))
  end
  for _, worker in ipairs(workers) do
    assert(worker:receive(), "a sender failed")
    worker:close()
  end
  local seconds = core.system.now() - started
  return { wall = seconds, copy = seconds }
end

local function race(title, source, engine, recipe, make_sends)
  local plan_file, sends = scratch.folder() .. "/plan.json", nil
  local dumping = require("kdts.base.data").join(recipe)
  dumping[1] = scratch.file("dump.lua", ('return require("kdts").extend(%q, { %s })')
    :format(dumping[1], require("spec.support.migration").plan_dump(plan_file)))
  local function entrant(name, run)
    return { name, function()
      local target = databases.kaiwudb(engine)
      local figures = run(target)
      data.check(source, target)
      databases.close()
      return figures
    end }
  end
  local ready, unverified, verified = measure.race(title, {
    entrant("ready to send, on two connections", function(target)
      measure.kdtslua(dumping, source, target, "--mode", "schema")
      sends = sends or make_sends(source, core.json.decode(scratch.read(plan_file)).tables[1])
      return send_all(sends, target, engine)
    end),
    entrant("kdtslua --no-verify", function(target)
      return measure.kdtslua(recipe, source, target, "--no-verify")
    end),
    entrant("kdtslua", function(target) return measure.kdtslua(recipe, source, target) end),
  })
  measure.goal("the copy's share of that rate", ready.copy / unverified.copy, "at least", 0.9)
  return verified
end

return function(source)
  if not databases.has_real_kaiwudb then
    return print "\nKaiwuDB was skipped: KDTSLUA_TEST_KAIWUDB names no server."
  end
  local series = race("Into KaiwuDB's time-series engine", source, "timeseries",
    { "mysql_to_ts", table.unpack(TAGS) }, ready_statements)
  measure.goal("client CPU s, verified", series.cpu, "at most", 1)
  local relational = race("Into KaiwuDB's relational engine, 200,000 rows",
    data.sensor(databases.mysql(), 200000), "relational", "mysql", ready_batches)
  measure.goal("client CPU s for a million rows, verified", 5 * relational.cpu, "at most", 1)
end
