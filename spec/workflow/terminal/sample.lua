-- Plans for the views and gates to show, and a stream that keeps what it is sent.
local output = require "kdts.base.output"

local sample = {}

local function column(name, source_type, type, role)
  return {
    name = name, source_name = name, source_type = source_type, type = type, role = role,
    nullable = role == "value",
  }
end

function sample.table(name, action)
  return {
    name = name,
    source_name = name,
    action = action or "create",
    estimated_rows = 1000000,
    selection = { table = {} },
    columns = {
      column("ts", "datetime(3)", "TIMESTAMPTZ(3)", "time"),
      column("temp", "double", "FLOAT8", "value"),
      column("device", "varchar(32)", "VARCHAR(32)", "primary_tag"),
    },
    ddl = {
      drop = {}, create = { "CREATE TABLE " .. name .. " (...)" }, swap = {}, finish = {}, link =
      {},
    },
    pre_sql = {},
    post_sql = {},
  }
end

function sample.plan(count, action)
  local tables = {}
  for index = 1, count do
    tables[index] = sample.table("t" .. index, action)
  end
  return {
    via = "builtin", engine = "timeseries", mode = "full", verify = true, tables = tables,
    source = { url = "mysql://mover@db1:3306/plant", scheme = "mysql", version = "MariaDB 10.11" },
    target = { url = "kaiwudb://loader@kw1:26257/plant", scheme = "kaiwudb", version = "KWDB 3.2" },
    database_ddl = {}, views = {}, pre_sql = {}, post_sql = {}, findings = {},
  }
end

---What `action` prints on both streams, as if to a terminal of that width, or else to a file.
function sample.capture(action, width)
  local file <close> = assert(io.tmpfile())
  local stdout, stderr, stream = output.stdout, output.stderr, output.open(file)
  stream.width, stream.redraws = width, width ~= nil
  output.stdout, output.stderr = stream, stream
  local ok, err = pcall(action, stream)
  output.stdout, output.stderr = stdout, stderr
  assert(ok, err)
  file:seek "set"
  return file:read "a"
end

return sample
