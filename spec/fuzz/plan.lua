-- Whatever is done to a saved plan, only a kdts.Error comes out.
local edits = require "kdts.workflow.plan_file.edits"
local read = require "kdts.workflow.plan_file.read"
local support = require "spec.fuzz.support"

local edit = support.editor(io.lines("spec/fixtures/plans/format_1.json", "a")())

return function(input)
  support.with_file(edit(input), function(path) edits.rules(path, read(path)) end)
end
