-- Whatever is done to a reject file, only a kdts.Error comes out.
local File = require "kdts.workflow.replay.file"
local support = require "spec.fuzz.support"

local edit = support.editor(io.lines "spec/fixtures/format_1/reject.jsonl"())
local layout = { table = { name = "t" }, slots = {} }
for name, kind in ("at timestamp big int born date id decimal none bool note text ratio float "
  .. "raw bytes"):gmatch "(%a+) (%a+)" do
  table.insert(layout.slots, { slot = #layout.slots + 1, name = name, kind = kind })
end

local function read_all(path)
  for row in setmetatable({ path = path, layout = layout }, File):reader().next do
    for _, value in pairs(row.values) do assert(value.kind and type(value.text) == "string") end
  end
end

return function(input)
  support.with_file(edit(input), read_all)
  collectgarbage("step") -- a refused file stays open until it is collected
end
