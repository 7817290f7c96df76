-- What is decoded can be encoded, and then comes back the same, indented or not.
local json = require("kdts.core").json

return function(input)
  local value, reason = json.decode(input)
  if value == nil then return assert(reason:find "^line %d+: ") end
  local listed, complaint = json.decode("[" .. input .. "]")
  assert(listed or complaint:find "nested", "the input is more than one value")
  local text = json.encode(value, true)
  assert(not (utf8.len(input) and text:find "[^\\]\\ufffd"), "UTF-8 gave other bytes")
  assert(utf8.len(text), "the JSON is not UTF-8")
  local again, fault = json.decode(text)
  assert(again ~= nil, fault)
  assert(text:find "\\ufffd" or json.encode(again) == json.encode(value), "the value changed")
end
