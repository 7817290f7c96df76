local command = require "spec.support.command"
local databases = require "spec.support.databases"
local json = require("kdts.core").json
local kdts_mock = require "spec.support.kdts_mock"
local support = require "spec.engine.formats.support"

local COLUMNS = { { "id", "INT", "INT4", columnKey = "PRI" }, { "n", "INT", "INT4" } }

describe("a run of format 1 through KDTS", function()
  local source, kdts = support.mysql(), nil
  local rows = {
    t01 = { "INSERT INTO t01 VALUES (1, 10)", "INSERT INTO t01 VALUES (2, 20)" },
    t02 = {},
  }
  for id = 1, 4 do
    rows.t02[id] = ("INSERT INTO t02 VALUES (%d, %d)"):format(id, id * 7)
  end

  ---The release's own requests bring the mock, and through it the target, to where they were.
  local function restore(name, fail)
    local target = databases.kaiwudb "relational"
    kdts = kdts_mock.start {
      live = true, rows = rows, fail = fail, keeps_case = true, target_databases = { target.name },
      metadata = kdts_mock.database("MYSQL", source.name, { t01 = COLUMNS, t02 = COLUMNS }),
    }
    local site = support.restore(name, { source = source, target = target, kdts = kdts })
    for line in io.lines(site.here .. "/requests.jsonl") do
      local request = json.decode(line)
      local reply = command.check({
        "curl", "-sS", "--noproxy", "*", kdts.url .. request.path,
        request.body and "--json" or nil, request.body and "@-" or nil,
      }, { stdin = request.body and json.encode(request.body) })
      assert.equal(0, json.decode(reply).code, reply)
    end
    return site
  end

  local function assert_resumes(site, expected_starts)
    local result, starts = site:expect(0, "resume"), { t01 = 0, t02 = 0 }
    for name in pairs(rows) do
      assert.is_true(result.tables[name].verified)
      site:assert_same("SELECT * FROM " .. name)
    end
    for _, script in ipairs(kdts:scripts()) do
      starts[script.table] = starts[script.table] + script.starts
    end
    assert.same(expected_starts, starts)
  end

  after_each(function() kdts:stop() end)

  it("that was detached is watched to its end, and no script starts again", function()
    local site = restore "kdts_detached"
    local status = site:expect(0, "status")
    assert.same({ "detached", "kdts", "MYSQL2KAIWUDB_1772442000002.json" },
      { status.document.status, status.document.via, status.tables.t02.script })
    assert_resumes(site, { t01 = 1, t02 = 1 })
  end)

  it("that failed repeats only the table that was half copied", function()
    local site = restore("kdts_failed", { t02 = 1 })
    assert.same({ { "2" } }, site.target:rows "SELECT count(*) FROM t02")
    assert.equal("failed", site:expect(0, "status").document.status)
    assert_resumes(site, { t01 = 1, t02 = 2 })
  end)
end)
