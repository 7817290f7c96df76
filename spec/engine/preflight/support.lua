local command = require "spec.support.command"
local migration = require "spec.support.migration"

local support = { SERIES_TARGETS = {} }

for _, kind in ipairs(migration.TARGETS) do
  support.SERIES_TARGETS[#support.SERIES_TARGETS + 1] = kind.engine == "timeseries" and kind or nil
end

---The command line for one table with a time `ts` and a primary tag `device`.
function support.series(name, subcommand)
  local words = { "mysql_to_ts", "--table", name, "--time", "ts", "--primary-tags", "device" }
  return subcommand and { subcommand, table.unpack(words) } or words
end

---The findings of a result whose codes start with `prefix`.
function support.findings(result, prefix)
  local found = {}
  for _, finding in ipairs(result.document.findings) do
    found[#found + 1] = finding.code:sub(1, #prefix) == prefix and finding or nil
  end
  return found
end

---The column `v`, as numbers in order.
function support.values(target, name)
  local values = {}
  for index, row in ipairs(target:rows("SELECT v FROM " .. name)) do
    values[index] = tonumber(row[1])
  end
  table.sort(values)
  return values
end

function support.resume(run)
  return migration.read(command.kdtslua { "resume", run, "--json" })
end

return support
