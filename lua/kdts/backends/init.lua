-- Chooses who does the work of a migration.

---What the workflow asks of a backend, in this order. Methods raise a kdts.Error. Those that take a
---run skip what its journal shows to be done.
---@class kdts.Backend
---@field via "kdts"|"builtin"
---@field test_connections fun(self, stored?: kdts.Plan, resumed?: boolean) a plan skips planning
---@field list_tables fun(self): kdts.TableListing[]
---@field catalog fun(self, chosen: kdts.Chosen): kdts.Catalog
---@field review fun(self, plan: kdts.Plan) adds what only the databases can tell to the findings
---@field announce fun(self, plan: kdts.Plan) says or refuses what must come before the plan shows
---@field reopen fun(self, run: kdts.Run) in place of `announce`, takes the options of `resume`
---@field prepare fun(self, run: kdts.Run) its own gates, before it writes anything
---@field create_schema fun(self, run: kdts.Run) and runs pre_sql
---@field copy fun(self, run: kdts.Run)
---@field finish_schema fun(self, run: kdts.Run) indexes, constraints and views
---@field verify fun(self, run: kdts.Run)
---@field run_post_sql fun(self, run: kdts.Run)
---@field results fun(self, run: kdts.Run): kdts.TableResult[] so far; needs no connection
---@field close fun(self)

local backends = {}

---A KDTS server that is configured is used or is an error: there is no falling back.
---@param job kdts.Job
---@return kdts.Backend
function backends.open(job)
  if job.shard then
    return require("kdts.backends.builtin.shard").open(job)
  end
  local is_kdts = job.via == "kdts" or job.via == "auto" and job.target.scheme == "kaiwudb"
    and require("kdts.connectors.kdts").is_configured(job.kdts)
  return require(is_kdts and "kdts.backends.kdts" or "kdts.backends.builtin").open(job)
end

return backends
