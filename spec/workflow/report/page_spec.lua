local Run = require "kdts.engine.runs.run"
local Throughput = require "kdts.engine.runs.throughput"
local gather = require "kdts.workflow.report.gather"
local page = require "kdts.workflow.report.page"
local scratch = require "spec.support.scratch"
local system = require("kdts.core").system

local function run_through_kdts(table_count)
  local tables, side = {}, { url = "kaiwudb://root@db/x", scheme = "kaiwudb", version = "3" }
  for number = 1, table_count do
    tables[number] = {
      name = "t" .. number,
      source_name = "t" .. number,
      post_sql = {},
      selection = {},
      kdts = {},
      columns = { { name = "v", source_type = "mediumint", type = "INT4", rule = {} } },
    }
  end
  local plan = {
    via = "kdts", mode = "full", engine = "relational", source = side, target = side,
    tables = tables, findings = {}, post_sql = {}, kdts = { url = "http://kdts", unchecked = {} },
  }
  local folder = scratch.file("journal.jsonl"):match "^(.*)/"
  local run = Run.new(folder, { id = "1-a", started = "2026-01-01 00:00:00", plan = plan })
  function run.status() return run.state.status end
  function run.set(_, name, index, value) run.state[Run.key_of(name, index)] = value end
  return run
end

local function words_of(run)
  return (page.render(gather(run)):gsub("%b<>", " "):gsub("%s+", " "))
end

describe("the report's page", function()
  it("invents no count for a run through KDTS", function()
    local run = run_through_kdts(1)
    run.state.status = "unverified"
    local words = words_of(run)
    assert.matches("Finished, but not verified", words)
    assert.matches("t1 ? ? ? not verified", words, 1, true)
    assert.matches("unknown rows written", words)
  end)

  it("puts the one table of 2,000 that differs before the others", function()
    local run = run_through_kdts(2000)
    for number = 1, 2000 do
      run.state["compared/" .. number] = { read = 10, found = 10, verified = true }
    end
    run.state.status = "differs"
    run.state["compared/1500"] = { read = 10, found = 7, verified = false, notes = { "3 missing" } }
    local body, appendix = words_of(run):match "(.*)Appendix(.*)"
    assert.matches("t1500 10 7 3 differs 1,999 tables in the appendix 19,990 19,990 0 "
      .. "Total 20,000 19,997 3 1,999 of 2,000", body)
    assert.matches("t1500 3 missing", body)
    assert.matches("mediumint INT4 default t1.v, .- and 1,994 more", body)
    assert.is_true(#body < 10000)
    assert.matches("t2000 10 10 0 verified", appendix)
  end)
end)

describe("throughput samples", function()
  it("stay few over a month, and go on after a resume", function()
    local run, now = run_through_kdts(1), 0
    local clock = stub(system, "now", function() return now end)
    finally(function() clock:revert() end)
    local function copy(seconds)
      local throughput <close> = Throughput.start(run)
      for _ = 1, seconds // 10 do
        now = now + 10
        throughput:update(throughput.done + 1)
      end
    end
    copy(30 * 86400)
    now = now + 5000
    copy(10)
    local samples = Throughput.samples(run)
    assert.is_true(#samples > 100 and #samples < 800)
    assert.same({ seconds = 30 * 86400 + 10, done = 259201 }, samples[#samples])
  end)
end)
