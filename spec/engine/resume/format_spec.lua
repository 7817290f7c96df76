-- The fixture is a run that was killed in its third chunk. It must never be made anew: later
-- versions have to resume it as it is.
local command = require "spec.support.command"
local databases = require "spec.support.databases"
local runs = require "spec.backends.runs.support"
local scratch = require "spec.support.scratch"
local support = require "spec.engine.resume.support"

local FIXTURE, ROWS = "spec/fixtures/run_format_1", 500

describe("a stored run", function()
  local function restored(edit)
    local source, target, site = support.source(ROWS), databases.sqlite(), runs.site()
    target:run(scratch.read(FIXTURE .. "/target.sql"))
    command.check { "cp", "-r", FIXTURE .. "/runs", site.state }
    local path = command.check({ "find", site.state, "-name", "run.json" }):match "[^\n]+"
    local stored = scratch.read(path):gsub("@(%u+)@", { SOURCE = source.url, TARGET = target.url })
    scratch.write(path, edit and edit(stored) or stored)
    return site, target
  end

  it("of format 1 is opened and resumed", function()
    local site, target = restored()
    assert.equal(400, site:expect(0, { "status" }).tables.r.read)
    support.assert_exact(site:expect(4, { "resume" }), target, ROWS)
    support.assert_exact(site:expect(0, { "status" }), target, ROWS)
  end)

  it("of a later format is refused", function()
    local site = restored(function(stored) return (stored:gsub('"format":1', '"format":2', 1)) end)
    assert.matches("has format 2", site:expect(2, { "resume" }).stderr)
  end)
end)
