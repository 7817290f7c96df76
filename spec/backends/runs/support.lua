-- A site with its own state folder, where specs type commands.
local command = require "spec.support.command"
local daemon = require "spec.support.servers.daemon"
local data = require "kdts.base.data"
local kdts_mock = require "spec.support.kdts_mock"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"

local support = {}

local Site = {}
Site.__index = Site

function support.site(env)
  local state = scratch.folder()
  env = data.overlay({ KDTSLUA_STATE_DIR = state }, env)
  return setmetatable({ state = state, env = env }, Site)
end

function Site:start(args, options)
  options = data.overlay(options)
  options.env = data.overlay(self.env, options.env)
  return command.start(data.join(args, "--json"), options)
end

---Fails unless the command exits with `status`.
function Site:expect(status, args, options)
  local result = self:start(args, options):wait()
  if result.status ~= status then
    error(("exit %d, not %d\n%s"):format(result.status, status, result.stderr), 2)
  end
  return migration.read(result)
end

function support.table_name(number)
  return ("t%02d"):format(number)
end

support.COLUMNS = { { "id", "INT", "INT4", columnKey = "PRI" }, { "n", "INT", "INT4" } }

---A site with a KDTS mock that knows `count` tables. Without `source` and `target`, which have a
---url each, only KDTS can reach the databases.
function support.kdts_site(count, settings, source, target)
  local tables, nowhere = {}, "127.0.0.1:" .. daemon.free_port()
  for number = 1, count do
    tables[support.table_name(number)] = support.COLUMNS
  end
  local metadata = kdts_mock.database("MYSQL", source and source.name or "plant", tables)
  local kdts = kdts_mock.start(data.overlay({ metadata = metadata }, settings))
  local site = support.site(kdts:environment())
  site.kdts = kdts
  site.migrate = {
    "mysql", "--yes",
    "--source", source and source.url or "mysql://mover@" .. nowhere .. "/plant",
    "--target", target and target.url or "kaiwudb://loader@" .. nowhere .. "/plant",
  }
  return site
end

---How many scripts KDTS has started for each table.
function Site:starts()
  local starts = {}
  for _, script in ipairs(self.kdts:scripts()) do
    starts[script.table] = (starts[script.table] or 0) + script.starts
  end
  return starts
end

function Site:await_start(name)
  assert(command.wait_until(function() return (self:starts()[name] or 0) > 0 end, 30), name)
end

return support
