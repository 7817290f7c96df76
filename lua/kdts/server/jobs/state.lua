-- What is known of one job, and how KDTS's Status tells it.
local Run = require "kdts.engine.runs.run"
local data = require "kdts.base.data"
local json = require("kdts.core").json
local runs = require "kdts.engine.runs"
local system = require("kdts.core").system
local table_result = require "kdts.engine.table_result"

---@class kdts.JobState
---@field status "SUBMITTED"|"RUNNING"|"SUCCEEDED"|"FAILED"|"KILLED"|"UNKNOWN"
---@field message string
---@field table? string
---@field start_ms? integer
---@field end_ms? integer
---@field estimated_rows? integer
---@field read? integer
---@field written? integer committed
---@field rejected? integer
---@field filtered? integer
---@field overwritten? integer
---@field verified? boolean
---@field reject_file? string

local state = {}

state.FINAL = data.set { "SUCCEEDED", "FAILED", "KILLED" }

local COUNTS = { "read", "written", "rejected", "filtered", "overwritten" }
-- The row count is an estimate, and verification is still to come.
local MOST_PROGRESS = 99

---@param tables kdts.TableResult[]
---@return table figures those fields of a kdts.JobState
function state.figures(tables)
  local figures = {}
  for _, each in ipairs(tables) do
    for _, count in ipairs(COUNTS) do
      figures[count] = (figures[count] or 0) + (each[count] or 0)
    end
    figures.reject_file = figures.reject_file or each.reject_file
    if figures.verified ~= false then
      figures.verified = each.verified
    end
  end
  return figures
end

---@param folder string of the job
---@return kdts.Run? run nil if the job never came as far as its first write
function state.run(folder)
  local id = runs.ids(folder)[1]
  return id and Run.load(("%s/runs/%s"):format(folder, id))
end

---@param plan kdts.Plan
---@return integer
function state.estimated_rows(plan)
  local rows = 0
  for _, table_plan in ipairs(plan.tables) do
    rows = rows + (table_plan.estimated_rows or 0)
  end
  return rows
end

---For a job that could not report: what its run's journal proves.
---@param folder string of the job
---@return table figures
function state.journalled(folder)
  local run, tables = state.run(folder), {}
  if not run then
    return {}
  end
  for number = 1, #run.plan.tables do
    tables[number] = table_result(run, number)
  end
  return data.overlay(state.figures(tables), { estimated_rows = state.estimated_rows(run.plan) })
end

---@param job kdts.JobState
---@return number percent
local function progress_of(job)
  if job.status == "SUCCEEDED" then
    return 100
  elseif (job.estimated_rows or 0) <= 0 then
    return 0
  end
  return math.min(math.floor(1000 * (job.read or 0) / job.estimated_rows) / 10, MOST_PROGRESS)
end

---@param name string
---@param job kdts.JobState
---@return table status
function state.status(name, job)
  local until_ms = job.end_ms or system.epoch_ms()
  local status = {
    scriptName = name,
    status = job.status,
    progress = progress_of(job),
    message = job.message,
    startTime = job.start_ms or json.null,
    endTime = job.end_ms or json.null,
    elapsedTime = job.start_ms and math.max(until_ms - job.start_ms, 0) or 0,
    table = job.table,
    verified = job.verified,
    rejectFile = job.reject_file,
  }
  for _, count in ipairs(job.start_ms and COUNTS or {}) do
    status[count .. "Rows"] = job[count] or 0
  end
  return status
end

return state
