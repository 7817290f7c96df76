-- Whatever is done to a saved plan, only a kdts.Error comes out.
local edits = require "kdts.workflow.plan_file.edits"
local read = require "kdts.workflow.plan_file.read"
local support = require "spec.fuzz.support"

local FIXTURE = "spec/fixtures/format_1/edited_plan/format_1.json"
local edit = support.editor(io.lines(FIXTURE, "a")())

return function(input)
  support.with_file(edit(input), function(path) edits.rules(path, read(path)) end)
end
