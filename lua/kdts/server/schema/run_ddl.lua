-- Runs a client's statements on the target.
local ddl = require "kdts.backends.kdts.ddl"
local errors = require "kdts.base.errors"
local faults = require "kdts.server.faults"
local gates = require "kdts.workflow.gates"
local rehearsal = require "kdts.server.schema.rehearsal"
local rehearsed_tags = require "kdts.server.schema.rehearsed_tags"
local url = require "kdts.base.url"

local run_ddl = {}

---@param target kdts.Target
---@param statements string[]
function run_ddl.run(target, statements)
  for _, statement in ipairs(statements) do
    local ok, err = errors.try(target.execute, target, statement)
    if not ok then faults.raise("3003", ("%s\nin: %s"):format(err.message, statement)) end
  end
end

---@param target kdts.SqlTarget
---@param statements string[] in KaiwuDB's words
---@param context table the server's
function run_ddl.rehearse(target, statements, context)
  local own, tags = rehearsal(statements, target.engine, target.dialect, {
    exists = function(name) return target:existing({ name })[name] ~= nil end,
    tags_of = function(name) return rehearsed_tags.of(context, name) end,
  })
  for _, sql in ipairs(own) do
    run_ddl.run(target, { sql })
    for name, list in pairs(tags[sql] or {}) do rehearsed_tags.save(context, name, list) end
  end
end

---The site's gates see posted DDL as a plan that makes tables and copies no rows.
---@param endpoint kdts.Endpoint
---@param engine kdts.Engine
---@param statements string[]
function run_ddl.pass_gates(endpoint, engine, statements)
  local tables = {}
  for _, statement in ipairs(statements) do
    local created = ddl.read(statement)
    local name = created and created.path[#created.path]
    tables[#tables + 1] = created
      and { name = name, source_name = name, action = "create", columns = created.columns }
  end
  ---@type any
  local job = { target = endpoint, engine = engine, command = "run" }
  gates.check(job, {
    format = 1, verify = false, via = "builtin", write = "insert", mode = "schema", engine =
    engine, tables = tables,
    source = { url = "", scheme = "", version = "" },
    target = { url = url.format(endpoint), scheme = endpoint.scheme, database = endpoint.database },
    database_ddl = {}, pre_sql = statements, post_sql = {}, views = {}, findings = {},
  })
end

return run_ddl
