-- The CPU time of a server, where its process is on this machine and can be seen.
local command = require "spec.support.command"
local core = require "kdts.core"
local scratch = require "spec.support.scratch"
local url = require "kdts.base.url"

local server_cpu = {}

local TICKS_A_SECOND = 100
local IDLE_SHARE, SAMPLE_S, MOST_SAMPLES = 0.25, 0.2, 15

local function pid_of(database)
  if not url.is_loopback(database.host) then return nil end
  return command.run { "ss", "-Hltnp", "sport = :" .. database.port }.stdout:match "pid=(%d+)"
end

local function seconds(pid)
  local after_name = scratch.read(("/proc/%s/stat"):format(pid)):match ".*%) (.*)"
  local user, system = after_name:match(("%S+ "):rep(11) .. "(%d+) (%d+)")
  return (user + system) / TICKS_A_SECOND
end

---An earlier load or drop leaves work behind, which must not be charged to the next.
local function await_idle(pid)
  for _ = 1, MOST_SAMPLES do
    local before = seconds(pid)
    core.system.sleep(SAMPLE_S)
    if seconds(pid) - before <= IDLE_SHARE * SAMPLE_S then return end
  end
end

---Adds `server_cpu` to the figures that `run` returns.
function server_cpu.during(database, run)
  local pid = pid_of(database)
  if not pid then return run() end
  await_idle(pid)
  local before, figures = seconds(pid), run()
  figures.server_cpu = seconds(pid) - before
  return figures
end

return server_cpu
