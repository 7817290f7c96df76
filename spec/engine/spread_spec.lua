local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"
local support = require "spec.engine.preflight.support"
local targets = require "kdts.connectors.targets"
local url = require "kdts.base.url"

local SMALL_PARTS = "chunk_rows = 100, jobs = 3, "
local SERIES = 'engine = "timeseries", defaults = { time = "ts", primary_tags = { "device" }, '
  .. 'tags = { "site" } }, '

local function counts_by_kind(result)
  local counts = {}
  for _, each in ipairs(result.tables.t.differences) do counts[each.kind] = each.count end
  return counts
end

describe("a table that is read back on several connections", function()
  local source = databases.mysql()
  source:run [[
    CREATE TABLE t (id BIGINT PRIMARY KEY, ts DATETIME(6) NOT NULL, device INT NOT NULL, site INT);
    INSERT INTO t SELECT seq, TIMESTAMP'2024-01-01 00:00:00' + INTERVAL seq * 250 MICROSECOND,
      seq % 7, 1 FROM seq_0_to_600;
    ANALYZE TABLE t]]

  for _, kind in ipairs(migration.TARGETS) do
    if kind.system ~= "sqlite" then
      it("has every row read once, however far out, on " .. kind.name, function()
        local target, saved = kind.open(), scratch.folder() .. "/plan.json"
        local fields = SMALL_PARTS .. (kind.engine == "timeseries" and SERIES or "")
        local load = migration.recipe(fields .. migration.plan_dump(saved))
        assert.is_true(migration.expect(0, load, source, target).tables.t.verified)
        local plan = require("kdts.core").json.decode(scratch.read(saved))
        local open <close> = targets.open(url.parse(target.url), kind.engine)
        assert.equal(3, #open:split(plan.tables[1], 3))

        target:run [[INSERT INTO t (id, ts, device, site) VALUES
          (-9223372036854775807, '0001-01-01 00:00:00', 1, 1),
          (9223372036854775807, '2969-12-31 00:00:00', 1, 1)]]
        local result = migration.expect(4, { "verify", migration.recipe(fields) }, source, target)
        assert.same({ extra = 2 }, counts_by_kind(result))
      end)
    end
  end
end)

describe("a file that several workers check", function()
  local function findings(jobs, last_rows)
    local path, lines = scratch.folder() .. "/t.csv", { "ts,device,site,v" }
    for row = 1, 2000 do
      lines[row + 1] = ("2024-01-01 00:%02d:%02d,d%d,s,1.5"):format(row // 60, row % 60, row % 7)
    end
    scratch.write(path, table.concat(lines, "\n") .. "\n" .. last_rows)
    local recipe = migration.recipe(SERIES .. "chunk_rows = 100, jobs = " .. jobs)
    local found = {}
    local result = migration.expect(3, { "plan", recipe }, { url = path }, databases.sqlite())
    for _, finding in ipairs(support.findings(result, "")) do
      found[finding.code] = finding.blocks and finding.count or nil
    end
    return found
  end

  it("shows the faults whose rows lie far apart, as it does to one", function()
    local rows = "2024-01-01 00:00:01,d1,s,1\n2024-01-02 00:00:00,d2,other,1\n,d3,s,1\n"
    local expected = { ["duplicate-rows"] = 1, ["tag-changes"] = 1, ["unfit-null"] = 1 }
    assert.same(expected, findings(1, rows))
    assert.same(expected, findings(3, rows))
  end)
end)
