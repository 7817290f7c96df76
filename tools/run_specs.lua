-- Runs the given spec files in several busted processes, and adds up the results.
-- A process takes many files, because each process starts its own database servers.
local command = require "spec.support.command"
local uv = require "luv"

local MAX_PROCESSES = 8
local TIMEOUT_S = 1800
local SUMMARY = "(%d+) success%a* / (%d+) failures? / (%d+) errors? / (%d+) pending"

-- Specs spend much of their time waiting for servers, so there are more processes than cores.
local function start_processes(files)
  local count = math.min(#files, 2 * uv.available_parallelism(), MAX_PROCESSES)
  local processes = {}
  for first = 1, count do
    local words = { "lua5.4", "/usr/bin/busted", "--output=plainTerminal" }
    for index = first, #files, count do
      table.insert(words, files[index])
    end
    processes[first] = command.spawn(words, { timeout_s = TIMEOUT_S })
  end
  return processes
end

-- A process that crashes, even after its last spec, counts as a failure.
local function tally(result)
  local passed, failures, errors, pending = result.stdout:match(SUMMARY)
  local failed = passed and failures + errors or 0
  if failed == 0 and (result.status ~= 0 or not passed) then
    print(("busted ended abnormally, with status %d"):format(result.status))
    failed = 1
  end
  return tonumber(passed) or 0, failed, tonumber(pending) or 0
end

if #arg == 0 then
  io.stderr:write "No spec files found. SPECS takes folders and files named *_spec.lua.\n"
  os.exit(2)
end

print(("Running %d spec files..."):format(#arg))
local passed, failed, skipped = 0, 0, 0
for _, process in ipairs(start_processes(arg)) do
  local result = process:wait()
  io.write(result.stdout, result.stderr)
  local its_passed, its_failed, its_skipped = tally(result)
  passed, failed, skipped = passed + its_passed, failed + its_failed, skipped + its_skipped
end
if skipped > 0 then
  print(("%d skipped"):format(skipped))
end
print(("%d passed, %d failed"):format(passed, failed))
os.exit(failed == 0)
