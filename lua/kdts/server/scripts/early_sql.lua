-- A preSql that makes its script's table, or a column of it, must run before the job is planned.
local ddl = require "kdts.backends.kdts.ddl"
local files = require "kdts.base.files"
local run_ddl = require "kdts.server.schema.run_ddl"
local targets = require "kdts.connectors.targets"

local early_sql = {}

---@param folder string of the job
---@return string path of the count of the statements that have run
local function path_in(folder)
  return folder .. "/pre_sql.json"
end

---@param folder string
---@return boolean
function early_sql.has_begun(folder)
  return files.find_json(path_in(folder)) ~= nil
end

---@param statements string[]
---@return boolean
function early_sql.may_make_columns(statements)
  for _, statement in ipairs(statements) do
    for _, token in ipairs(ddl.tokens(statement)) do
      if token.word == "CREATE" or token.word == "ALTER" then return true end
    end
  end
  return false
end

---Runs those that an earlier try has not, once the site's gates allow them.
---@param job kdts.Job
---@param statements string[]
---@param context table the server's
---@param folder string
function early_sql.run(job, statements, context, folder)
  local done = (files.find_json(path_in(folder)) or {}).done or 0
  if done == #statements then return end
  run_ddl.pass_gates(job.target, job.engine, statements)
  local target <close> = targets.open(job.target, job.engine) --[[@as kdts.SqlTarget]]
  for index = done + 1, #statements do
    local statement = statements[index]
    local is_translated = context.rehearse and ddl.read(statement)
    if is_translated then
      run_ddl.rehearse(target, { statement }, context)
    else
      run_ddl.run(target, { statement })
    end
    files.write_json(path_in(folder), { done = index })
  end
end

return early_sql
