-- The backend that copies in this process and its workers, with no server between.
local Connections = require "kdts.engine.connections"
local catalog = require "kdts.backends.builtin.catalog"
local conclude_test = require "kdts.backends.connection_test"
local copy = require "kdts.engine.copy"
local engines = require "kdts.rules.engines"
local errors = require "kdts.base.errors"
local overlap = require "kdts.engine.overlap"
local positions = require "kdts.engine.catch_up.positions"
local preflight = require "kdts.engine.preflight"
local progress = require "kdts.engine.copy.progress"
local read_options = require "kdts.connectors.source.read_options"
local statements = require "kdts.engine.statements"
local table_result = require "kdts.engine.table_result"
local try_target_sql = require "kdts.backends.builtin.target_sql"
local verify = require "kdts.engine.verify"

---@class kdts.BuiltinBackend: kdts.Backend
---@field connections kdts.Connections
local Builtin = { via = "builtin" }
Builtin.__index = Builtin

---@param job kdts.Job
---@return kdts.Backend
function Builtin.open(job)
  engines.check(job.source.scheme, job.engine, "builtin")
  return setmetatable({ connections = Connections.new(job) }, Builtin)
end

function Builtin:test_connections()
  local connections = self.connections
  local source_ok, source_error = errors.try(connections.source, connections)
  local target_ok, target_error = errors.try(connections.target, connections)
  conclude_test(not source_ok and source_error or nil, not target_ok and target_error or nil)
end

---@return kdts.TableListing[]
function Builtin:list_tables()
  return self.connections:source():list_tables(read_options.of(self.connections.job))
end

---@param chosen kdts.Chosen
---@return kdts.Catalog
function Builtin:catalog(chosen)
  return catalog(self.connections, chosen)
end

---@param plan kdts.Plan
function Builtin:review(plan)
  for _, table_plan in ipairs(plan.tables) do
    self.connections:source():check(table_plan.selection)
  end
  try_target_sql(self.connections, plan)
  if self.connections.job.catch_up then
    require("kdts.engine.catch_up").review(self.connections.job, plan)
  end
  preflight.review(self.connections, plan)
  -- The user may take longer over the plan than a server keeps an idle connection.
  self.connections:close()
end

-- There is no server to share with other runs, and no gate besides the workflow's.
function Builtin.announce() end
function Builtin.prepare() end

---@param run kdts.Run
function Builtin.reopen(_, run)
  if run.plan.write == "sync" then
    errors.raise("usage", ("run %s is a repair, which starts from a new comparison"):format(run.id),
      "Run kdtslua verify --repair again.")
  elseif run.plan.shard then
    errors.raise("usage", ("run %s is a share, whose progress is on the target"):format(run.id),
      ("Go on with: kdtslua apply PLAN --shard %s"):format(run.plan.shard))
  end
end

---@param run kdts.Run
function Builtin:create_schema(run)
  statements.before_rows(run, self.connections)
end

---@param run kdts.Run
function Builtin:copy(run)
  if run.plan.write == "merge" then
    return require("kdts.engine.catch_up").copy(run, self.connections)
  end
  if not run.plan.shared then
    positions.mark(run, self.connections)
  end
  if run.plan.verify then
    verify.record_baseline(run, self.connections)
  end
  overlap.prepare(run, self.connections)
  copy.run(run, self.connections)
end

---@param run kdts.Run
function Builtin:finish_schema(run)
  statements.after_rows(run, self.connections)
end

---@param run kdts.Run
function Builtin:verify(run)
  if run.plan.write == "merge" then
    return -- it reads each batch back as it goes
  end
  local rows = 0
  for number = 1, #run.plan.tables do
    rows = rows + progress.row_counts(run, number).written
  end
  verify.read_target(run, self.connections, rows)
end

---@param run kdts.Run
function Builtin:run_post_sql(run)
  statements.last(run, self.connections)
  positions.save(run, function(number)
    local merged = run:get("merged", number)
    return merged and merged.settled or not merged and table_result(run, number).verified ~= false
  end)
end

---@param run kdts.Run
---@return kdts.TableResult[]
function Builtin.results(_, run)
  if not run:get("copied") then
    -- The failure that is being reported may be a full disk, and matters more than this one.
    errors.try(copy.join_rejects, run)
  end
  local results = {}
  for number = 1, #run.plan.tables do
    results[number] = table_result(run, number)
  end
  return results
end

function Builtin:close()
  self.connections:close()
end
Builtin.__close = Builtin.close

return Builtin
