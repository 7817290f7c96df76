local databases = require "spec.support.databases"
local json = require("kdts.core").json
local lfs = require "lfs"
local scratch = require "spec.support.scratch"
local support = require "spec.backends.runs.support"

-- The files name their source as plant.db in the working folder.
local FIXTURES = lfs.currentdir() .. "/spec/fixtures/plans/"
local RECIPE = FIXTURES .. "recipe.lua"

describe("format 1", function()
  local site, source, here = support.site(), databases.sqlite(), { cwd = scratch.folder() }
  source:run(scratch.read(FIXTURES .. "plant.sql"))
  assert(lfs.link(source.path, here.cwd .. "/plant.db", true))

  it("of an edited plan applies, also as Windows saves it", function()
    local text = scratch.read(FIXTURES .. "format_1.json")
    for _, saved in ipairs { text, "\u{FEFF}" .. text:gsub("\n", "\r\n") } do
      local target, path = databases.sqlite(), scratch.file("plan.json", saved)
      site:expect(0, { "apply", path, "--recipe", RECIPE, "--target", target.url, "--yes" }, here)
      assert.same({ { "2", "b", "7" } }, target:rows "SELECT id, remark, plant FROM readings")
    end
  end)

  it("of a plan is refused when a part that it needs went with its seal", function()
    for _, key in ipairs { "source", "engine", "source_schema", "as_planned" } do
      local saved = json.decode(scratch.read(FIXTURES .. "format_1.json"))
      saved[key], saved.seals[key] = nil, nil
      local _, err =
        pcall(require "kdts.workflow.plan_file.read", scratch.file("plan.json", json.encode(saved)))
      assert.equal("usage", err.kind)
      assert.matches(key, err.message)
    end
  end)

  it("of an inspection is planned from", function()
    local result = site:expect(0, {
      "plan", RECIPE, "--inspection", FIXTURES .. "inspection_1.json",
      "--target", databases.sqlite().url,
    })
    assert.matches('CREATE TABLE "readings"', result.stderr)
  end)
end)
