-- Exit 0 implies equality: whatever is cut, killed or written meanwhile, the target then holds one
-- state that the source really had. The seed decides the tables and the faults, though with several
-- workers not quite where each lands.
local command = require "spec.support.command"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local disturbed_source = require "spec.engine.properties.disturbed_source"
local migration = require "spec.support.migration"
local oracle = require "spec.engine.properties.oracle"
local proxy = require "spec.engine.resume.proxy"
local runs = require "spec.backends.runs.support"
local util = require "luassert.util"

local FIRST = tonumber(os.getenv "KDTSLUA_TEST_SEED" or 1)
local ROUNDS = os.getenv "KDTSLUA_TEST_ROUNDS"

-- MySQL is slow to start, so it serves only where rounds are asked for.
local SERVERS = { "mariadb", "postgresql", "mariadb", "mysql" }
local OPEN =
  { mariadb = databases.mysql, mysql = databases.mysql8, postgresql = databases.postgresql }

-- No lock is held while these are sent, so a write never waits for the message that is kept back.
local READ = "SELECT[^;]*FROM[^;]*[`\"]t[12][`\"]"
local WRITES = { "COMMIT", "INSERT INTO", "COPY " }

local function pick(list) return list[math.random(#list)] end

local function state_of(database, system, tables)
  return { oracle.read(database, system, tables[1]), oracle.read(database, system, tables[2]) }
end

local function random_faults(kind)
  local faults = {}
  for index = 1, math.random(1, 4) do
    local at_target = kind.system ~= "sqlite" and math.random(3) == 1
    faults[index] = {
      side = at_target and "target" or "source",
      sent = at_target and pick(WRITES) or READ,
      nth = math.random(at_target and 3 or index == 1 and 20 or 6),
      action = "hold",
      writes = math.random(5) <= 2,
      outcome = pick { "pass", "cut", "lose_answer", "kill" },
    }
  end
  return faults
end

local Round = {}
Round.__index = Round

function Round.new(seed)
  math.randomseed(seed)
  local server, kind = pick(SERVERS), pick(migration.TARGETS)
  server = server == "mysql" and not (ROUNDS and databases.has_mysql8) and "mariadb" or server
  local self = { server = server, kind = kind, source = OPEN[server](), target = kind.open() }
  self.system = server == "postgresql" and server or "mysql"
  self.tables = disturbed_source.create(self.source, server)
  self.states = { state_of(self.source, self.system, self.tables) }
  self.proxies = { source = proxy(self.source) }
  self.proxies.target = kind.system ~= "sqlite" and proxy(self.target) or nil
  local fields = ("chunk_rows = %d, jobs = %s, engine = %q, %s"):format(math.random(3, 25),
    pick { "1", "3", "nil" }, kind.engine,
    kind.engine == "timeseries" and 'defaults = { time = "ts", primary_tags = { "n" } }' or "")
  self.arguments = { migration.recipe(fields), "--yes", "--source", self.proxies.source.url,
    "--target", (self.proxies.target or self.target).url }
  self.site = runs.site { KDTSLUA_RETRY_SECONDS = "30" }
  self.log = { server .. " to " .. kind.name, self.tables[1].create, self.tables[2].create, fields }
  return setmetatable(self, Round)
end

function Round:start()
  local has_run = self.process and self.site:expect(0, { "runs" }).stdout:find "interrupted"
  self.process = self.site:start(has_run and { "resume" } or self.arguments)
end

function Round:inject(fault)
  local through = self.proxies[fault.side]
  through.fault, through.seen = fault, 0
  assert(command.wait_until(function() return fault.go_on or not self.process:running() end, 60))
  through.fault = {}
  if not fault.go_on then return end
  if fault.writes then
    table.insert(self.log, disturbed_source.write(self.source, self.server, self.tables))
    table.insert(self.states, state_of(self.source, self.system, self.tables))
  end
  table.insert(self.log, ("%s at message %d like %s"):format(fault.outcome, fault.nth, fault.sent))
  if fault.outcome == "kill" then
    self.process:kill "sigkill"
    self.process:wait()
    fault.go_on(pick { "cut", "lose_answer" })
    self:start()
  else
    fault.go_on(fault.outcome ~= "pass" and fault.outcome or nil)
  end
end

function Round:play()
  self:start()
  for _, fault in ipairs(random_faults(self.kind)) do self:inject(fault) end
  local result = self.process:wait()
  -- Planning does not try again, and has written nothing.
  if result.status == 1 and result.stderr:find "no run to resume" then
    self:start()
    result = self.process:wait()
  end
  return migration.read(result)
end

function Round:holds_a_true_state()
  local held = state_of(self.target, self.kind.system, self.tables)
  for _, state in ipairs(self.states) do
    if util.deepcompare(state, held) then return true end
  end
  return false
end

describe("exit 0 implies equality", function()
  for seed = FIRST, FIRST + tonumber(ROUNDS or 10) - 1 do
    it(("with KDTSLUA_TEST_SEED=%d"):format(seed), function()
      local round = Round.new(seed)
      local result = round:play()
      local story = table.concat(data.join(round.log, result.stderr), "\n")
      if result.status == 0 then
        assert(round:holds_a_true_state(), story)
      else
        -- Or else a program that always failed would pass.
        local rejected = data.totals(result.document.tables, { "rejected" }).rejected or 0
        assert(result.status == 4 and (round.states[2] or rejected > 0), story)
      end
    end)
  end
end)
