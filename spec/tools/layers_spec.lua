local data = require "kdts.base.data"
local lfs = require "lfs"
local scratch = require "spec.support.scratch"

local BUILT_IN = data.set { "kdts.core", "kdts.bundle", "kdts.doc_comments" }

---Gives the modules that each module below the folder requires.
local function read_requires(folder, prefix, requires)
  for entry in lfs.dir(folder) do
    local path, name = folder .. "/" .. entry, entry:match "^([%w_]+)%.lua$"
    if name then
      -- Comments, and the text of the recipes that some modules write, require nothing.
      local code, needed =
        scratch.read(path):gsub("%-%-[^\n]*", ""):gsub("'[^'\n]*local kdts", ""), {}
      for module in code:gsub(' = require "kdts"\\n', ""):gmatch 'require[ (]"(kdts[%w_.]*)"' do
        needed[#needed + 1] = not (BUILT_IN[module] or module:find "%.$") and module or nil
      end
      requires[(prefix .. name):gsub("%.init$", "")] = needed
    elseif entry:find "^[%w_]+$" then
      read_requires(path, prefix .. entry .. ".", requires)
    end
  end
  return requires
end

describe("the layers of docs/architecture.md", function()
  local requires, layers = read_requires("lua/kdts", "kdts.", {}), {}
  for number, name in scratch.read("docs/architecture.md"):gmatch "\n| (%d+) | `(%a+)` |" do
    layers[name] = tonumber(number)
  end

  -- `require "kdts"` gives the workflow's API, and so stands just above it.
  local function layer_of(module)
    return module == "kdts" and layers.workflow + 0.5 or layers[module:match "^kdts%.([^.]+)"]
  end

  it("are the folders of lua/kdts, and each has its specs", function()
    local folders = {}
    for module in pairs(requires) do folders[module:match "^kdts%.([^.]+)" or 1] = true end
    assert.same(data.names(layers), data.names(folders))
    assert.is_true(#data.names(layers) <= 11)
    for name in pairs(layers) do
      assert.equal("directory", lfs.attributes("spec/" .. name, "mode"))
    end
  end)

  it("hold: what a module requires exists, and is not above it", function()
    local faults = {}
    for module, needed in pairs(requires) do
      for _, other in ipairs(needed) do
        if not requires[other] or layer_of(other) > layer_of(module) then
          faults[#faults + 1] = module .. " requires " .. other
        end
      end
    end
    assert.same({}, faults)
  end)

  it("have no cycle", function()
    local done = {}
    local function visit(module, path)
      assert.is_false(data.has(path, module), table.concat(path, " > ") .. " > " .. module)
      for _, other in ipairs(not done[module] and requires[module] or {}) do
        visit(other, data.join(path, module))
      end
      done[module] = true
    end
    for module in pairs(requires) do visit(module, {}) end
  end)
end)
