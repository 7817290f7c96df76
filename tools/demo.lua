-- Migrates sensor readings from a private MariaDB into SQLite, or into the URL in TARGET.
local command = require "spec.support.command"
local databases = require "spec.support.databases"
local scratch = require "spec.support.scratch"
local uv = require "luv"

local SENSOR_SQL = [[
CREATE TABLE sensor (
  id BIGINT NOT NULL PRIMARY KEY, ts DATETIME(3) NOT NULL,
  device VARCHAR(16) NOT NULL, site VARCHAR(16) NOT NULL, status INT NOT NULL,
  temp DOUBLE NOT NULL, hum DOUBLE NOT NULL, energy DECIMAL(12,3) NOT NULL, note TEXT NULL);
INSERT INTO sensor SELECT seq, TIMESTAMP'2024-01-01 00:00:00' + INTERVAL seq * 137000 MICROSECOND,
  CONCAT('dev-', LPAD(seq % 100, 4, '0')), CONCAT('site-', LPAD(seq % 20, 2, '0')), seq % 7,
  ROUND(20 + 10 * SIN(seq), 2), ROUND(50 + 30 * COS(seq), 1), seq * 7919 % 100000000 / 1000,
  IF(seq % 5 = 0, NULL, LEFT(SHA1(seq), 8))
FROM seq_1_to_100000
]]
local MIGRATE = "%s recipes/mysql_to_ts.lua --source %s \\\n"
  .. "    --time ts --primary-tags device --tags site --yes"

local function say(text)
  io.write("\n== ", text, "\n"):flush()
end

-- The target may hold a password, so it travels in the environment and is never printed.
local function migrate(source_url, target_url)
  uv.os_setenv("KDTSLUA_STATE_DIR", scratch.folder())
  uv.os_setenv("KDTSLUA_TARGET", target_url)
  for _, name in ipairs { "KDTSLUA_SOURCE", "KDTSLUA_SOURCE_PASSWORD" } do
    uv.os_unsetenv(name)
  end
  local line = MIGRATE:format(os.getenv "KDTSLUA_TEST_BUILD" .. "/kdtslua", source_url)
  say(line)
  return select(3, os.execute(line))
end

local function show_rows(path)
  say "The first readings of one device, as the sqlite3 shell reads them from the target"
  io.write(command.check {
    "sqlite3", "-table", "-nullvalue", "NULL", path,
    "SELECT * FROM sensor WHERE device = 'dev-0001' ORDER BY ts LIMIT 5",
    "SELECT count(*) AS readings, count(DISTINCT device) AS devices FROM sensor",
  })
end

say "Starting a private MariaDB on loopback, with 100,000 readings from 100 devices"
local source = databases.mysql()
source:run(SENSOR_SQL)

local target_url = (os.getenv "TARGET" or ""):match ".+"
local rehearsal = databases.sqlite()
local status = migrate(source.url, target_url or rehearsal.url)
if status == 0 and not target_url then
  show_rows(rehearsal.path)
end

say "Stopping MariaDB and removing the demo's files"
source.server:stop()
os.exit(status)
