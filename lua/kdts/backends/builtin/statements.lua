-- Runs the plan's SQL on the target, each group of statements once.
local errors = require "kdts.errors"

local statements = {}

local ALREADY_THERE = { ["42P04"] = true, ["42P07"] = true, ["42710"] = true }
local STOPS_THE_RUN = { connection = true, conflict = true, interrupted = true }

---@param err kdts.Error
---@return boolean
local function is_already_there(err)
  -- SQLite has one code for every fault in a statement.
  return ALREADY_THERE[err.code] or err.message:find("already exists$") ~= nil
end

---The journal holds how many statements are done, and a half while one is in flight. After a crash
---that one runs again, and may find its own work.
---@param run kdts.Run
---@param connections kdts.Connections
---@param key string
---@param list string[]
---@param on_refusal? fun(err: kdts.Error) default: raise it
local function run_group(run, connections, key, list, on_refusal)
  key = "sql/" .. key
  local before = run.facts[key] or 0
  for index = math.floor(before) + 1, #list do
    local target = connections:target()
    run:record(key, index - 0.5)
    local ok, err = errors.try(target.execute, target, list[index])
    if not ok and not (before == index - 0.5 and is_already_there(err)) then
      err.message = ("%s\nin: %s"):format(err.message, list[index])
      if STOPS_THE_RUN[err.kind] then
        error(err, 0)
      elseif not on_refusal then
        run:record(key, index - 1)
        error(err, 0)
      end
      on_refusal(err)
    end
  end
  if before < #list then
    run:record(key, #list)
  end
end

---@param run kdts.Run
---@param connections kdts.Connections
---@param key string
---@param items table[]
---@param pick fun(item: table): string[]
---@param on_refusal? fun(err: kdts.Error)
local function run_each(run, connections, key, items, pick, on_refusal)
  for index, item in ipairs(items) do
    run_group(run, connections, key .. "/" .. index, pick(item), on_refusal)
  end
end

---@param run kdts.Run
---@param connections kdts.Connections
function statements.drop(run, connections)
  local plan = run.plan
  run_each(run, connections, "drop_view", plan.views, function(view) return view.drop end)
  run_each(run, connections, "drop", plan.tables, function(each) return each.ddl.drop end)
end

---@param run kdts.Run
---@param connections kdts.Connections
function statements.first(run, connections)
  local plan = run.plan
  run_group(run, connections, "pre", plan.pre_sql)
  run_each(run, connections, "pre", plan.tables, function(each) return each.pre_sql end)
end

---@param run kdts.Run
---@param connections kdts.Connections
function statements.before_rows(run, connections)
  local plan = run.plan
  run_group(run, connections, "database", plan.database_ddl)
  statements.drop(run, connections)
  run_each(run, connections, "create", plan.tables, function(each) return each.ddl.create end)
  statements.first(run, connections)
end

---The rows are in by now, so one refused index or constraint does not hold up the others.
---@param run kdts.Run
---@param connections kdts.Connections
function statements.after_rows(run, connections)
  local plan = run.plan
  local function skip(err)
    run:note("Not carried over, as the target refused it: " .. err.message)
    run:record("incomplete", true)
  end
  run_each(run, connections, "finish", plan.tables, function(each) return each.ddl.finish end, skip)
  run_each(run, connections, "link", plan.tables, function(each) return each.ddl.link end, skip)
  run_each(run, connections, "view", plan.views, function(view) return view.create end, skip)
end

---@param run kdts.Run
---@param connections kdts.Connections
function statements.last(run, connections)
  run_each(run, connections, "post", run.plan.tables, function(each) return each.post_sql end)
  run_group(run, connections, "post", run.plan.post_sql)
end

return statements
