-- Refuses to write into a table that is also being read. Replacing it would drop the only copy of
-- its rows, and then verify one empty table against itself.
local errors = require "kdts.base.errors"

-- URLs cannot tell: a server has many names, and a cluster many nodes.
local IDENTITY = {
  kaiwudb = "SELECT kwdb_internal.cluster_id()",
  postgresql = "SELECT extract(epoch FROM pg_postmaster_start_time())::text",
}

---@param job kdts.Job
---@param connections? kdts.Connections
---@return boolean
local function is_one_database(job, connections)
  local source, target, sql = job.source, job.target, IDENTITY[job.source.scheme]
  if not sql or source.scheme ~= target.scheme then return false end
  if source.database and target.database and source.database ~= target.database then
    return false
  elseif not connections then
    return source.host == target.host and source.port == target.port
  end
  local reader, writer = connections:source(), connections:target()
  ---@cast reader kdts.SqlReader
  ---@cast writer kdts.SqlTarget
  sql = sql .. ", current_database()"
  local ours, theirs = reader:query(sql)[1], writer:query(sql)[1]
  return ours[1] == theirs[1] and ours[2] == theirs[2]
end

---@param tables kdts.SourceTable[]
---@param existing table<string, kdts.ExistingTable>
---@return string? name
local function namesake(tables, existing)
  for _, source_table in ipairs(tables) do
    for _, shard in ipairs(source_table.shards or { { table = source_table } }) do
      if existing[shard.table.name] then return shard.table.name end
    end
  end
end

---@param job kdts.Job
---@param tables kdts.SourceTable[] to be read
---@param existing table<string, kdts.ExistingTable> to be written
---@param connections? kdts.Connections if this machine reaches both sides
return function(job, tables, existing, connections)
  local name = namesake(tables, existing)
  if name and is_one_database(job, connections) then
    errors.raise("usage",
      ('the source and the target are one database, so "%s" would be copied onto itself')
        :format(name), "Give --target another database, or the table another name.")
  end
end
