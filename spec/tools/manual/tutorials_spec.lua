-- Types the tutorials' commands, against the table that getting started creates in MariaDB.
local command = require "spec.support.command"
local databases = require "spec.support.databases"
local pages = require "spec.tools.manual.pages"
local scratch = require "spec.support.scratch"

local START, SITE = "docs/getting-started.md", "docs/site-recipe.md"

---Saves the page's files and runs its commands, which must print what the page shows.
local function follow(path)
  local source, target = databases.mysql(), databases.kaiwudb "timeseries"
  local folder, printed = scratch.folder(), {}
  local urls =
    { ["mysql://mover@db1/plant"] = source.url, ["kaiwudb://loader@kw1/plant_ts"] = target.url }
  local function localised(text) return (text:gsub('%l+://[^"%s]+', urls)) end

  source:run(pages.blocks(START, "sql")[1])
  for _, block in ipairs(pages.blocks(path, "lua")) do
    scratch.write(folder .. "/" .. pages.file_name(block), localised(block))
  end
  for _, words in ipairs(pages.commands(path)) do
    for index, word in ipairs(words) do words[index] = localised(word) end
    local result = command.kdtslua(words, { cwd = folder })
    assert.equal(0, result.status, table.concat(words, " ") .. "\n" .. result.stderr)
    printed[#printed + 1] = result.stdout
  end
  for _, shown in ipairs(pages.blocks(path, "text")) do
    assert.matches(shown, table.concat(printed), 1, true)
  end
  return target, folder
end

describe("following the manual", function()
  lazy_teardown(databases.close)

  it("gets started #kaiwudb", function()
    local target, folder = follow(START)
    assert.same({ { "1", "north", "68" }, { "1", "north", "77" }, { "2", "北港", "50" },
      { "2", "北港", "41" } },
      target:rows "SELECT device_id, site, temp_f FROM readings ORDER BY device_id, taken_at")
    assert.matches("Complete and verified", scratch.read(folder .. "/sign-off.html"))
  end)

  it("writes a site recipe #kaiwudb", function()
    assert.same({ { "1", "9", "25" }, { "2", "9", "10" }, { "2", "9", "5" } }, follow(SITE)
      :rows "SELECT device_id, plant, temp_c FROM readings ORDER BY device_id, taken_at")
  end)
end)
