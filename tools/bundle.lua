-- Prints the C source that holds the given Lua files; see core/host/bundle.h.
-- Modules are compiled with their debug information, so tracebacks name real files and lines.

local function c_string(bytes)
  local escaped = bytes:gsub("[^%w _]", function(byte) return ("\\%03o"):format(byte:byte()) end)
  return '"' .. escaped .. '"'
end

local function entry(name, bytes)
  return ("  {%s, %s, %d},\n"):format(c_string(name), c_string(bytes), #bytes)
end

local function print_list(name, entries)
  assert(io.write("const kdts_bundled_file ", name, "[] = {\n", table.concat(entries), "  {0}};\n"))
end

local modules, recipes = {}, {}
for _, path in ipairs(arg) do
  local chunk = assert(loadfile(path))
  local recipe_name = path:match "^recipes/(.*)%.lua$"
  if recipe_name then
    local file <close> = assert(io.open(path, "rb"))
    table.insert(recipes, entry(recipe_name, file:read "a"))
  else
    local module_name = path:match("^lua/(.*)%.lua$"):gsub("/init$", ""):gsub("/", ".")
    table.insert(modules, entry(module_name, string.dump(chunk)))
  end
end

local comments = dofile "tools/doc_comments.lua" { "lua/meta/core.lua", table.unpack(arg) }
table.insert(modules, entry("kdts.doc_comments", string.dump(assert(load(comments)), true)))

print '#include "host/bundle.h"'
print_list("kdts_bundled_modules", modules)
print_list("kdts_bundled_recipes", recipes)
