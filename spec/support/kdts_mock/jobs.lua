-- DataX scripts: built, started, and moved on by one step each time their status is asked for.
local json = require("kdts.core").json
local refuse = require "spec.support.kdts_mock.refuse"
local run_sql = require "spec.support.kdts_mock.target"

local Jobs = {}
Jobs.__index = Jobs

function Jobs.new()
  return setmetatable({ scripts = json.array(), by_name = {}, attempts = {} }, Jobs)
end

function Jobs:build(request)
  if #(request.tables or {}) == 0 then
    refuse(4001, "No datax contents generated from config")
  end
  local names = json.array()
  for index, mapping in ipairs(request.tables) do
    if not (mapping.source and mapping.source.sourceType and mapping.target) then
      refuse(1004, "a mapping lacks a side or its sourceType")
    end
    names[index] = ("%s2KAIWUDB_%d.json"):format(request.source.type, 1772442000001 + #self.scripts)
    local script = { name = names[index], table = mapping.target.table, mapping = mapping }
    script.target, script.status, script.starts = request.target, "SUBMITTED", 0
    self.scripts[#self.scripts + 1], self.by_name[script.name] = script, script
  end
  return names
end

local function write(script, statements, count)
  for index = 1, count do
    if run_sql(script.target, script.target.dbName, statements[index]) then
      return false
    end
  end
  return true
end

function Jobs:execute(names, settings)
  local logs = json.array()
  for index, name in ipairs(names) do
    local script = self.by_name[name] or refuse(4002, "there is no script " .. name)
    local attempt = (self.attempts[script.table] or 0) + 1
    self.attempts[script.table] = attempt
    script.starts, script.status, script.polls = script.starts + 1, "RUNNING", 0
    script.doomed = attempt <= ((settings.fail or {})[script.table] or 0)
    logs[index] = "/opt/kdts/data/log/" .. name:gsub("json$", "log")
  end
  return logs
end

local function finish(script, settings)
  local rows = settings.live and (settings.rows or {})[script.table] or {}
  local before = settings.live and script.mapping.target.preSql or {}
  local written = write(script, before, #before)
    and write(script, rows, script.doomed and #rows // 2 or #rows)
  script.status = written and not script.doomed and "SUCCEEDED" or "FAILED"
end

function Jobs:status(name, settings)
  local script = self.by_name[name]
  if not script or (settings.forgotten or {})[script.table] then
    return { scriptName = name, status = "UNKNOWN", progress = 0, message = "no such task" }
  end
  local held = settings.hold == true or (settings.hold or {})[script.table]
  if script.status == "RUNNING" and not held then
    script.polls = script.polls + 1
    if script.polls > (settings.polls or 1) then
      finish(script, settings)
    end
  end
  return {
    scriptName = name,
    status = script.status,
    progress = ({ SUBMITTED = 0, SUCCEEDED = 100 })[script.status] or 50,
    message = script.status == "FAILED" and "the job ended with an error" or script.status:lower(),
  }
end

function Jobs:kill(name)
  local script = self.by_name[name] or refuse(1001, "there is no script " .. name)
  if script.status == "RUNNING" or script.status == "SUBMITTED" then
    script.status = "KILLED"
  end
  return { status = script.status, message = "stopped on request" }
end

return Jobs
