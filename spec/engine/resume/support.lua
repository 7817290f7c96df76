-- A table whose rows are known, and runs that copy it.
local assert = require "luassert"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local runs = require "spec.backends.runs.support"
local scratch = require "spec.support.scratch"

local support = {}

---What a worker sends to read a chunk of `r`, and nobody else does.
support.CHUNK_READ = "SELECT[^;]*`n`[^;]*FROM[^;]*WHERE[^;]*`id`"

---A source with table `r`: `n` counts from 1, and every hundredth row has a zero date.
function support.source(rows)
  local source = databases.mysql()
  source:run(([[SET sql_mode = '';
    CREATE TABLE r (id INT PRIMARY KEY, ts DATETIME(3) NOT NULL, device INT NOT NULL, n INT,
      seen DATETIME, KEY by_n (n));
    INSERT INTO r SELECT seq, '2024-01-01' + INTERVAL seq SECOND, seq %% 5, seq,
      IF(seq %% 100, '2024-01-01', '0000-00-00') FROM seq_1_to_%d]]):format(rows))
  return source
end

---A site, with `migrate`: the arguments that copy into `target`.
function support.site(source, target, engine, fields, ...)
  local site = runs.site { KDTSLUA_RETRY_SECONDS = "30" }
  site.migrate = data.join({
    migration.recipe(fields or 'tables = { "r" }, chunk_rows = 200, jobs = 2'),
    "--yes", "--source", source.url, "--target", target.url, "--engine", engine,
  }, engine == "timeseries" and { "--time", "ts", "--primary-tags", "device" } or {}, { ... })
  return site
end

---The processes that `process` has forked.
function support.workers(process)
  local pids, path = {}, ("/proc/%d/task/%d/children"):format(process.pid, process.pid)
  for pid in scratch.read(path):gmatch "%d+" do
    pids[#pids + 1] = tonumber(pid)
  end
  return pids
end

---Starts the site's migration, and kills it once the proxy has stalled.
function support.crash(site, proxy)
  local process = site:start(site.migrate)
  local stalled, reason = pcall(proxy.await_stall, proxy)
  process:kill "sigkill"
  local ended = process:wait()
  assert(stalled, tostring(reason) .. "\n" .. ended.stderr)
end

local TABLE_LISTS = {
  sqlite = "SELECT name FROM sqlite_master",
  postgresql = "SELECT tablename FROM pg_tables",
  kaiwudb = "SHOW TABLES",
}

function support.has_checkpoint_table(target)
  for _, row in ipairs(target:rows(TABLE_LISTS[target.url:match "^%a+"])) do
    if row[1]:find "^kdtslua_ledger" then
      return true
    end
  end
  return false
end

---Each row of `r` is once in the target or once in the reject file, by the target's own client.
function support.assert_exact(result, target, rows)
  local bad, times = rows // 100, {}
  assert.same({ rows, rows - bad, bad, 0, 0, true }, migration.counts(result.tables.r))
  local function see(n) times[n] = (times[n] or 0) + 1 end
  for _, row in ipairs(target:rows "SELECT n FROM r") do
    see(tonumber(row[1]))
  end
  local rejected = migration.rejects(result.tables.r)
  for _, record in ipairs(rejected) do
    see(tonumber(record.row.n))
  end
  for n = 1, rows + 1 do
    assert(times[n] == (n <= rows and 1 or nil), ("row %d is there %s times"):format(n, times[n]))
  end
  assert.equal(bad, #rejected)
  assert.is_false(support.has_checkpoint_table(target))
end

function support.notes(result)
  return table.concat(result.document.notes or {}, "\n")
end

return support
