-- Reads the target back, and compares it with the digest of the rows that were sent.
local Connections = require "kdts.copy.connections"
local Pool = require "kdts.copy.pool"
local account = require "kdts.copy.account"
local bar = require "kdts.ui.progress"
local copy = require "kdts.copy"
local digest = require "kdts.copy.digest"
local read_back = require "kdts.copy.read_back"
local text = require "kdts.ui.text"

local verify = {}

---Records the digest of each table that has none under `key` yet.
---@param run kdts.Run
---@param connections kdts.Connections
---@param key string
---@param numbers integer[]
---@param shown kdts.Progress
local function record_digests(run, connections, key, numbers, shown)
  local tasks, rows = {}, 0
  for _, number in ipairs(numbers) do
    tasks[#tasks + 1] = not run.facts[key .. number] and { table = number } or nil
  end
  if #tasks == 0 then
    return
  end
  connections:close()
  local own = Connections.new(connections.job)
  local pool <close> = Pool.start(copy.worker_count(own.job, #tasks), function(task, emit)
    return own:retrying(function()
      local table_plan = run.plan.tables[task.table]
      return read_back.digest(own:target(), table_plan, function(count) emit { rows = count } end)
    end)
  end)
  pool:run_all(tasks, function(task, found) run:record(key .. task.table, found) end,
    function(task, event)
      rows = rows + event.rows
      shown:update(rows, run.plan.tables[task.table].name)
    end)
end

---Notes what the tables hold before the copy, which verification then leaves out.
---@param run kdts.Run
---@param connections kdts.Connections
function verify.record_baseline(run, connections)
  local numbers = {}
  for number, table_plan in ipairs(run.plan.tables) do
    local may_hold_rows = table_plan.action == "append"
      or #table_plan.pre_sql + #run.plan.pre_sql > 0
    numbers[#numbers + 1] = may_hold_rows and number or nil
  end
  local shown <close> = bar.start("Reading what the target holds")
  record_digests(run, connections, "baseline/", numbers, shown)
end

---@param run kdts.Run
---@param connections kdts.Connections
---@param expected_rows integer
function verify.read_target(run, connections, expected_rows)
  local numbers = {}
  for number = 1, #run.plan.tables do
    numbers[number] = number
  end
  local shown <close> = bar.start("Verifying", expected_rows)
  record_digests(run, connections, "found/", numbers, shown)
end

---@param result kdts.TableResult
---@param engine kdts.Engine
---@param missing integer
---@return string
local function explain(result, engine, missing)
  if missing > 0 and engine == "timeseries" then
    local lost = math.min(missing, result.written)
    result.written, result.overwritten = result.written - lost, result.overwritten + lost
    return ("%s fewer than were sent: rows with the same time and primary tags overwrite "
      .. "each other")
      :format(text.count(missing, "row"))
  elseif missing ~= 0 then
    local direction = missing > 0 and "fewer" or "more"
    return ("%s %s than were written"):format(text.count(math.abs(missing), "row"), direction)
  end
  return "the right number of rows, but some values differ from those that were written"
end

---Adds the verdict to a table's result, if the table was read back.
---@param run kdts.Run
---@param number integer
---@param total kdts.Account
---@param result kdts.TableResult
function verify.judge(run, number, total, result)
  local found = run.facts["found/" .. number]
  if found then
    local baseline = run.facts["baseline/" .. number] or digest.EMPTY
    local expected = digest.add(account.stored(total), baseline)
    result.verified = digest.equal(found, expected)
    if not result.verified then
      local missing = digest.rows(expected) - digest.rows(found)
      table.insert(result.notes, "the target holds " .. explain(result, run.plan.engine, missing))
    end
  end
end

return verify
