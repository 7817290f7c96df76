local lfs = require "lfs"
local pages = require "spec.tools.manual.pages"
local scratch = require "spec.support.scratch"

---As GitHub makes them from headings.
local function anchors(path)
  local found = {}
  for heading in ("\n" .. pages.prose(path)):gmatch "\n#+ ([^\n]+)" do
    found[heading:lower():gsub("[^%w _\128-\255-]", ""):gsub(" ", "-")] = true
  end
  return found
end

local function broken_links(path)
  local broken = {}
  for link in pages.prose(path):gmatch "%]%(([^)%s]+)%)" do
    local file, anchor = link:match "^([^#]*)#?(.*)"
    local target = file == "" and path or (path:match ".*/" or "") .. file
    local resolves = link:find "^https://"
      or lfs.attributes(target) and (anchor == "" or anchors(target)[anchor])
    broken[#broken + 1] = not resolves and path .. ": " .. link or nil
  end
  return broken
end

describe("the manual", function()
  for _, path in ipairs(pages.all()) do
    it("has no broken link in " .. path, function() assert.same({}, broken_links(path)) end)
  end

  it("lists every page in the README, or in the list of sources", function()
    local readme, sources = scratch.read "README.md", scratch.read "docs/sources/README.md"
    for _, path in ipairs(pages.all()) do
      local name = path:match "^docs/sources/(%l.*)"
      if path ~= "README.md" then
        assert.matches("(" .. (name or path) .. ")", name and sources or readme, 1, true)
      end
    end
  end)
end)
