-- The pool with no HTTP. Scripts stand for SQLite copies here; jobs_served_spec.lua has real ones.
local Jobs = require "kdts.server.jobs"
local command = require "spec.support.command"
local databases = require "spec.support.databases"
local json = require("kdts.core").json
local lfs = require "lfs"
local scratch = require "spec.support.scratch"
local uv = require "luv"

local PASSWORD, ROWS = "tide-table-42", 3000

local function job_of(script)
  assert(script.secrets.source == PASSWORD)
  local recipe = { source = script.source, target = script.target, chunk_rows = 500, jobs = 1 }
  recipe.defaults = script.rules
  recipe.hooks = {
    before_verify = function()
      while script.gate and not lfs.attributes(script.gate) do uv.sleep(5) end
    end,
    before_plan = function() assert(not script.leaks, "no login with " .. PASSWORD) end,
  }
  return require("kdts.recipe.job").build(recipe, {})
end

describe("the server's jobs", function()
  local jobs, folder, source, real_script

  local function open()
    jobs = Jobs.open({ folder = folder }, { max_jobs = 1 })
  end

  local function add(script)
    local target = databases.sqlite()
    script.type, script.table, script.secrets = "MYSQL", "t", { source = PASSWORD }
    script.source, script.target = source.url, script.target or target.url
    return jobs:add { script }[1], target
  end

  local function gate() return scratch.folder() .. "/open" end

  local function await(name, field, value)
    return assert(command.wait_until(function()
      jobs:tick()
      local status = jobs:status(name)
      return status[field] == value and status
    end, 20), json.encode(jobs:status(name)))
  end

  local function refusal(names)
    return select(2, pcall(jobs.execute, jobs, names))
  end

  local function files_with_password()
    return command.run { "grep", "-rlF", PASSWORD, folder }.stdout
  end

  local function rows_in(target)
    return tonumber(target:rows "SELECT count(*) FROM t"[1][1])
  end

  setup(function()
    real_script = package.loaded["kdts.server.script"]
    package.loaded["kdts.server.script"] = { job = job_of }
    source = databases.sqlite()
    source:run(([[
      CREATE TABLE t (n INTEGER);
      WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < %d)
      INSERT INTO t SELECT n * 11 FROM c]]):format(ROWS))
  end)
  teardown(function() package.loaded["kdts.server.script"] = real_script end)
  before_each(function()
    folder = scratch.folder()
    open()
  end)
  after_each(function() jobs:close() end)

  it("runs a script once, however often it is executed, and then forgets its password", function()
    local name, target = add {}
    assert.matches("^MYSQL2KAIWUDB_%d+%.json$", name)
    assert.equal("SUBMITTED", jobs:status(name).status)
    local stored = files_with_password():match "^([^\n]+)\n$"
    assert.equal("rw-------", lfs.attributes(stored, "permissions"))
    local logs = jobs:execute { name, name }
    jobs:execute { name }
    local status = await(name, "status", "SUCCEEDED")
    jobs:execute { name }
    assert.same(status, jobs:status(name))
    assert.same({ 100, ROWS, ROWS, 0, true, status.endTime - status.startTime }, {
      status.progress, status.readRows, status.writtenRows, status.rejectedRows, status.verified,
      status.elapsedTime,
    })
    assert.equal(ROWS, rows_in(target))
    assert.matches("SUCCEEDED: 3,000 rows written, verified", scratch.read(logs[1]))
    assert.equal("", files_with_password())
  end)

  it("refuses a whole call that has a name not its own, and queues any number", function()
    local names = { add { gate = gate() }, add {}, (add {}) }
    for _, name in ipairs { "../format.json", names[1] .. "/.", "A2KAIWUDB_1.json" } do
      assert.equal("1001", refusal { names[1], name }.code)
      assert.equal("UNKNOWN", jobs:kill(name).status)
    end
    assert.same({ 0, 0 }, { jobs:totals().running, jobs:totals().queued })
    for index = 4, 120 do names[index] = add { target = "sqlite:unused.db", leaks = true } end
    jobs:execute(names)
    assert.same({ 1, 119 }, { jobs:totals().running, jobs:totals().queued })
    jobs:kill(names[1])
    await(names[2], "status", "SUCCEEDED")
  end)

  it("counts while a job runs, and goes on after a kill without doubling rows", function()
    local closed = gate()
    local name, target = add { gate = closed }
    jobs:execute { name }
    assert.equal("RUNNING", await(name, "writtenRows", ROWS).status)
    local totals = jobs:totals()
    assert.same({ ROWS, ROWS }, { totals.read, totals.written })
    assert.is_true(totals.batches > 0 and totals.bytes >= ROWS)
    assert.same({ "KILLED", ROWS }, { jobs:kill(name).status, jobs:status(name).writtenRows })
    assert.equal("", files_with_password())
    scratch.write(closed, "")
    jobs:execute { name }
    assert.is_true(await(name, "status", "SUCCEEDED").verified)
    assert.equal(ROWS, rows_in(target))
  end)

  it("fails a job whose process dies, and asks for a new build after a restart", function()
    local name = add { gate = gate() }
    local log = jobs:execute { name }[1]
    await(name, "writtenRows", ROWS)
    uv.kill(require("kdts.server.jobs.state").run(log:match "(.*)/"):get "process", "sigkill")
    assert.equal("the job's process died: Killed", await(name, "status", "FAILED").message)
    jobs:close()
    open()
    assert.matches("build it again, after removing the rows", refusal { name }.message)
  end)

  it("fails beyond the error limit, and not within it", function()
    local too_large = (ROWS * 11 - 32767) // 11 + 1
    for limit, ending in pairs { [too_large] = "SUCCEEDED", [too_large - 1] = "FAILED" } do
      local name = add { rules = { columns = { n = { type = "INT2" } }, max_rejects = limit } }
      jobs:execute { name }
      local status = await(name, "status", ending)
      assert.equal(too_large, status.rejectedRows)
      assert.matches("33000", scratch.read(status.rejectFile))
      assert.matches("rejected", status.message)
    end
  end)

  it("fails when the target differs, and on a blocking finding", function()
    local closed = gate()
    local name, target = add { gate = closed }
    jobs:execute { name }
    await(name, "writtenRows", ROWS)
    target:run "DELETE FROM t WHERE n = 11"
    scratch.write(closed, "")
    assert.is_false(await(name, "status", "FAILED").verified)
    name = add { target = target.url }
    jobs:execute { name }
    assert.matches("blocking finding", await(name, "status", "FAILED").message)
  end)

  it("keeps a password out of a failure's cause and log", function()
    local name = add { leaks = true }
    jobs:execute { name }
    assert.matches("no login with ***", await(name, "status", "FAILED").message, 1, true)
    assert.equal("", files_with_password())
  end)

  it("knows after a restart which jobs were cut short, and lets them go on", function()
    local closed = gate()
    local cut, target = add { gate = closed }
    local queued, built = add {}, add {}
    jobs:execute { cut, queued }
    await(cut, "writtenRows", ROWS)
    jobs:close()
    open()
    local listed = jobs:list()
    assert.same({ built, "SUBMITTED", "FAILED", "FAILED", ROWS }, { listed[1].scriptName,
      listed[1].status, listed[2].status, listed[3].status, listed[3].writtenRows })
    scratch.write(closed, "")
    jobs:execute { cut }
    await(cut, "status", "SUCCEEDED")
    assert.equal(ROWS, rows_in(target))
  end)

  it("drops the passwords of a script that is killed unexecuted, or left for a day", function()
    local killed, old = add {}, add {}
    assert.equal("KILLED", jobs:kill(killed).status)
    lfs.touch(folder .. "/passwords/" .. old, os.time() - 25 * 3600)
    jobs:tick()
    assert.equal("", files_with_password())
    assert.equal("FAILED", jobs:status(old).status)
    assert.same({ "4002", "4002" }, { refusal { killed }.code, refusal { old }.code })
  end)

  it("prunes jobs after 30 days, but none that runs or has rejected rows", function()
    local rejects = add { rules = { columns = { n = { type = "INT2" } }, max_rejects = ROWS } }
    local done, unexecuted, running = add {}, add {}, add { gate = gate() }
    jobs:execute { rejects, done, running }
    await(running, "writtenRows", ROWS)
    local function statuses_after(days)
      require "kdts.server.jobs.prune"(jobs.store, jobs.active, os.time() + days * 86400)
      local found = {}
      for index, name in ipairs { rejects, done, unexecuted, running } do
        found[index] = jobs:status(name).status
      end
      return found
    end
    assert.same({ "SUCCEEDED", "SUCCEEDED", "SUBMITTED", "RUNNING" }, statuses_after(29))
    assert.same({ "SUCCEEDED", "UNKNOWN", "UNKNOWN", "RUNNING" }, statuses_after(31))
    assert.is_nil(lfs.attributes(jobs.store:path(done)))
  end)

  it("shares its folder with no other server, and refuses a later format", function()
    assert.matches("another server", select(2, pcall(open)).message)
    jobs:close()
    scratch.write(folder .. "/format.json", '{"format": 2}')
    assert.matches("has format 2", select(2, pcall(open)).message)
  end)
end)
