-- Kills migrations at random moments and resumes them, then has each target's own client show
-- that no row was lost or doubled. Arguments: how many kills, and a seed.
local command = require "spec.support.command"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local lfs = require "lfs"
local migration = require "spec.support.migration"
local support = require "spec.engine.resume.support"
local uv = require "luv"

local ROWS, CHUNK_ROWS, WIDE_ROWS = 20000, 1000, 60000
local FIRST_WINDOW_S, WINDOW_GROWTH = 0.15, 1.25
local REJECTS_STATUS = 4

local wanted, seed = math.tointeger(arg[1]), math.tointeger(arg[2]) or os.time()
local kills = 0

local function kill_somebody(process)
  local listed, workers = pcall(support.workers, process)
  if listed and workers[1] and math.random(3) == 1 then
    uv.kill(workers[math.random(#workers)], "sigkill")
  else
    process:kill "sigkill"
  end
end

local function has_run(site)
  return lfs.attributes(site.state .. "/runs") and site:expect(0, { "runs" }).document.runs[1]
end

---The window grows, so that kills reach every step and the run ends on a machine of any speed.
local function run_with_kills(site)
  local window_s = FIRST_WINDOW_S
  while true do
    local process = site:start(has_run(site) and { "resume" } or site.migrate)
    local function has_ended() return not process:running() end
    if kills < wanted and not command.wait_until(has_ended, math.random() * window_s) then
      kill_somebody(process)
    end
    local result = process:wait()
    if result.status == REJECTS_STATUS then
      return migration.read(result)
    end
    assert(result.status == 137 or result.stderr:find "worker process died", result.stderr)
    kills, window_s = kills + 1, window_s * WINDOW_GROWTH
  end
end

local function soak(source, kind, shape)
  local target = kind.open()
  local fields = ("tables = { 'r' }, chunk_rows = %d, jobs = 3"):format(CHUNK_ROWS)
  if shape == "data only" then
    local schema = support.site(source, target, kind.engine, fields, "--mode", "schema")
    schema:expect(0, schema.migrate)
    fields = fields .. ", mode = 'data'"
  end
  local query = shape == "imported" and (target.url:find "?" and "&" or "?") .. "import=always"
  local site = support.site(source, { url = target.url .. (query or "") }, kind.engine, fields)
  run_with_kills(site)
  support.assert_exact(site:expect(REJECTS_STATUS, { "resume" }), target, ROWS)
  print(("%3d kills  %s, %s: exact"):format(kills, kind.name, shape))
end

---Large enough to be loaded narrow and by prepared statements, with values that widen it thrice.
local function soak_wide()
  local source, target = support.source(WIDE_ROWS), databases.kaiwudb "timeseries"
  source:run [[ALTER TABLE r ADD note TEXT;
    UPDATE r SET note = RPAD(n, IF(n % 7001 = 0, n * n DIV 60000, 12), 'xyz')]]
  local fields = ("tables = { 'r' }, chunk_rows = %d, jobs = 3"):format(WIDE_ROWS // 6)
  local site = support.site(source, target, "timeseries", fields)
  run_with_kills(site)
  support.assert_exact(site:expect(REJECTS_STATUS, { "resume" }), target, WIDE_ROWS)
  local notes = target:rows "SELECT note FROM r ORDER BY n"
  for index, row in ipairs(source:rows "SELECT note FROM r WHERE n % 100 > 0 ORDER BY n") do
    assert(row[1] == notes[index][1], "a note differs")
  end
  local columns = data.group(target:rows "SHOW COLUMNS FROM r", 1)
  assert(columns.note[1][2] == "VARCHAR(65534)", "the column was left narrow")
  print(("%3d kills  kaiwudb (timeseries), widened: exact"):format(kills))
end

local function main()
  local keyed, keyless = support.source(ROWS), support.source(ROWS)
  keyless:run "ALTER TABLE r DROP PRIMARY KEY, DROP KEY by_n"
  local shapes, round = { "keyed", "keyless", "data only" }, 0
  while kills < wanted do
    local shape = shapes[(round + round // #migration.TARGETS) % #shapes + 1]
    local kind = migration.TARGETS[#migration.TARGETS - round % #migration.TARGETS]
    if kind.name == "kaiwudb (timeseries)" then soak_wide() end
    soak(shape == "keyless" and keyless or keyed, kind, shape)
    if kind.name == "kaiwudb (relational)" then soak(keyed, kind, "imported") end
    round = round + 1
  end
end

print(("seed %d, %s"):format(seed, databases.has_real_kaiwudb and "KaiwuDB" or "KaiwuDB's mock"))
math.randomseed(seed)
local ok, reason = xpcall(main, debug.traceback)
databases.close()
print(ok and "No row was lost or doubled." or reason)
os.exit(ok)
