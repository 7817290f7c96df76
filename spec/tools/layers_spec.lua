local lfs = require "lfs"
local scratch = require "spec.support.scratch"

---Gives the source of each module below the folder, by its name less "kdts.".
local function read_modules(folder, prefix, modules)
  for entry in lfs.dir(folder) do
    local path, name = folder .. "/" .. entry, entry:match "^([%w_]+)%.lua$"
    if name then
      modules[(prefix .. name):gsub("%.init$", "")] = scratch.read(path)
    elseif entry:find "^[%w_]+$" and entry ~= "meta" then
      read_modules(path, prefix .. entry .. ".", modules)
    end
  end
  return modules
end

describe("the layers of docs/architecture.md", function()
  local modules, layers = read_modules("lua/kdts", "", {}), {}
  local built_in = { core = true, bundle = true, doc_comments = true }
  for number, names in scratch.read("docs/architecture.md"):gmatch "\n| (%d+) | ([^|]+)|" do
    for name in names:gmatch "`([%w_.]+)`" do layers[name] = tonumber(number) end
  end

  local function layer_of(name)
    return name and (layers[name] or layer_of(name:match "^(.+)%."))
  end

  it("place every module, and name nothing else", function()
    local in_use = {}
    for name in pairs(modules) do
      assert.is_number(layer_of(name), name .. " is in no layer")
      in_use[name], in_use[name:match "^[^.]+"] = true, true
    end
    for name in pairs(layers) do assert.is_true(in_use[name], name .. " does not exist") end
  end)

  it("hold: what a module requires exists, and is not above it", function()
    local faults = {}
    for name, source in pairs(modules) do
      for needed in source:gmatch 'require[ (]"kdts%.([%w_.]*[%w_])"' do
        if not (built_in[needed] or modules[needed] and layer_of(needed) <= layer_of(name)) then
          faults[#faults + 1] = name .. " requires " .. needed
        end
      end
    end
    assert.same({}, faults)
  end)
end)
