-- Prometheus's text format.
local data = require "kdts.base.data"

local metrics = {}

local ESCAPES = { ["\\"] = "\\\\", ['"'] = '\\"', ["\n"] = "\\n" }
local COUNTERS = {
  { name = "rows_read", key = "read", help = "Rows read from sources." },
  { name = "rows_written", key = "written", help = "Rows written to targets." },
  { name = "rows_rejected", key = "rejected", help = "Rows set aside." },
  { name = "bytes", key = "bytes", help = "Bytes of the rows copied." },
  { name = "batches", key = "batches", help = "Batches copied." },
}

---@param name string
---@param value string|integer
---@return string
local function label(name, value)
  return ('%s="%s"'):format(name, (tostring(value):gsub('[\\"\n]', ESCAPES)))
end

---@param lines string[]
---@param name string a counter's ends in _total
---@param help string
---@return fun(value: integer, ...: string) add_sample takes its labels last
local function family(lines, name, help)
  local kind = name:find("_total$") and "counter" or "gauge"
  name = "kdtslua_" .. name
  lines[#lines + 1] = ("# HELP %s %s\n# TYPE %s %s"):format(name, help, name, kind)
  return function(value, ...)
    local labels = ... and "{" .. table.concat({ ... }, ",") .. "}" or ""
    lines[#lines + 1] = ("%s%s %d"):format(name, labels, value)
  end
end

---@param totals kdts.JobTotals
---@param replies table<string, table<integer, integer>> counts, by path and HTTP status
---@return string
function metrics.render(totals, replies)
  local lines = {}
  for _, counter in ipairs(COUNTERS) do
    family(lines, counter.name .. "_total", counter.help)(totals[counter.key])
  end
  local add_active = family(lines, "jobs", "Jobs that are queued or running.")
  add_active(totals.queued, label("state", "SUBMITTED"))
  add_active(totals.running, label("state", "RUNNING"))
  local add_ended = family(lines, "jobs_ended_total", "Jobs that have ended.")
  for _, state in ipairs(data.names(totals.ended)) do
    add_ended(totals.ended[state], label("state", state))
  end
  local add_replies = family(lines, "http_requests_total", "Requests answered.")
  for _, path in ipairs(data.names(replies)) do
    for status, count in pairs(replies[path]) do
      add_replies(count, label("path", path), label("status", status))
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

return metrics
