local errors = require "kdts.base.errors"
local json = require("kdts.core").json

local support = {}

-- Returns the result, or nil and a kdts.Error. Any other error is passed on.
function support.attempt(action, ...)
  local ok, result = xpcall(action, debug.traceback, ...)
  if ok then return result end
  assert(errors.is(result), result)
  return nil, result
end

-- Attempts `action` on the path of a file with that content.
function support.with_file(content, action)
  local path = os.tmpname()
  local _ <close> = setmetatable({}, { __close = function() os.remove(path) end })
  assert(assert(io.open(path, "ab")):write(content)):close()
  return support.attempt(action, path)
end

local function list_places(holder, places)
  local keys = {}
  for key in pairs(holder) do keys[#keys + 1] = key end
  table.sort(keys)
  for _, key in ipairs(keys) do
    places[#places + 1] = { holder, key }
    if type(holder[key]) == "table" then list_places(holder[key], places) end
  end
  return places
end

-- Few changes of bytes leave JSON valid. So an input that starts with "=" is an edit of the sample:
-- a byte chooses a place, and the rest goes there, as JSON if it is, or else as a string.
function support.editor(sample)
  local document = json.decode(sample)
  local places = list_places(document, {})
  return function(input)
    if not input:find "^=." then return input end
    local holder, key = table.unpack(places[input:byte(2) % #places + 1])
    local before, value = holder[key], json.decode(input:sub(3))
    holder[key] = value == nil and input:sub(3) or value
    local ok, edited = pcall(json.encode, document) -- it may now be nested too deep
    holder[key] = before
    return ok and edited or sample
  end
end

return support
