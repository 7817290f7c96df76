-- Ready-made statements into KaiwuDB's time-series engine, sent by prepared.c.
local command = require "spec.support.command"
local data = require "spec.bench.data"
local scratch = require "spec.support.scratch"
local server_cpu = require "spec.bench.server_cpu"

local peers = {}

local COMPILE = [[${CC:-cc} -O2 -D_GNU_SOURCE -pthread -o "$1" spec/bench/prepared.c \
  $(pkg-config --cflags --libs libpq)]]
-- MariaDB prints doubles with the digits that give them back.
local ROWS = [[SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', ts) DIV 1000, id, status, temp, hum,
  press, volt, energy, note, device, site FROM sensor ORDER BY id]]
local FITTED_TABLE = [[CREATE TABLE sensor (ts TIMESTAMPTZ(3) NOT NULL, id INT8 NOT NULL,
  status INT4 NOT NULL, temp FLOAT8 NOT NULL, hum FLOAT8 NOT NULL, press FLOAT8 NOT NULL,
  volt FLOAT8 NOT NULL, energy FLOAT8 NOT NULL, note VARCHAR(64))
  TAGS (device VARCHAR(16) NOT NULL, site VARCHAR(16)) PRIMARY TAGS (device)]]

local executable

local function send(source, target, group_rows)
  if not executable then
    executable = scratch.folder() .. "/prepared"
    command.check { "sh", "-c", COMPILE, "sh", executable }
  end
  source.rows_file = source.rows_file or data.export(source, ROWS)
  target:run(FITTED_TABLE)
  local address = target.url:gsub("^kaiwudb", "postgresql")
  local process = command.spawn { executable, address, source.rows_file, group_rows }
  command.wait_until(function() return not process:running() or process:output().stdout ~= "" end)
  return server_cpu.during(target, function()
    process:kill "sigusr1"
    local result = process:wait()
    assert(result.status == 0, result.stderr)
    return { copy = tonumber(result.stdout:match "[%d.]+") }
  end)
end

---The method of the vendor's own benchmark, whose rows are in time order.
function peers.vendor(source, target)
  return send(source, target, 1)
end

function peers.grouped(source, target)
  return send(source, target, 100000)
end

return peers
