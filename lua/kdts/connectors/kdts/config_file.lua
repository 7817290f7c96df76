-- Finds and reads kdts_config.json.
local SETTINGS = require "kdts.connectors.kdts.settings"
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local files = require "kdts.base.files"
local json = require("kdts.core").json
local lfs = require "lfs"
local suggest = require "kdts.base.suggest"
local text = require "kdts.base.text_file"

local config_file = { NAME = "kdts_config.json" }

local LARGEST_BYTES = 1 << 20
local SYNTAX_HINT = "It must be UTF-8 JSON: straight double quotes, no comments, and no comma "
  .. "before a closing brace. `kdtslua config --template` prints an example."

---@param path string
---@return string
local function read_text(path)
  if lfs.attributes(path, "size") > LARGEST_BYTES then
    errors.raise("usage", path .. " is over 1 MiB, too large for settings")
  end
  local file <close> = files.open(path, "rb")
  return text.decode(files.check(path, file:read("a")), path)
end

---@param path string
---@param values table<string, any>
local function refuse_unknown_keys(path, values)
  local keys = data.join({ "host", "port" }, data.pluck(SETTINGS, "key"))
  local known = data.set(keys)
  for _, key in ipairs(data.names(values)) do
    if not known[key] and not key:find("^_") then
      local all = "The keys are " .. table.concat(keys, ", ") .. ". One from _ is a comment."
      errors.raise("usage", ("%s: unknown key %s"):format(path, key), suggest.hint(key, keys, all))
    end
  end
end

---@param path string
---@return table<string, any>
local function read(path)
  local values, reason = json.decode(read_text(path))
  if type(values) ~= "table" or getmetatable(values) then
    errors.raise("usage", ("%s: %s"):format(path, reason or "not a JSON object"), SYNTAX_HINT)
  end
  refuse_unknown_keys(path, values)
  return values
end

---@return table<string, any> values empty if there is no file
---@return string folder where the file's relative paths start
function config_file.load()
  for _, folder in ipairs { "./", "./config/" } do
    if lfs.attributes(folder .. config_file.NAME, "mode") == "file" then
      return read(folder .. config_file.NAME), folder
    end
  end
  return {}, "./"
end

---The text of a kdts_config.json to start from.
---@return string
function config_file.template()
  local lines = {}
  for index, setting in ipairs(SETTINGS) do
    lines[index] = ('  "%s": %s'):format(setting.key, json.encode(setting.default or ""))
  end
  return "{\n" .. table.concat(lines, ",\n") .. "\n}"
end

return config_file
