local data = require "kdts.base.data"
local run_command = require "kdts.cli.run_command"

---A bare --repair asks to mend the target, and is taken out. With NAME=CHOICE after it, it is the
---option that the run had, and stays.
---@param args string[]
---@return string[] others, boolean mends
local function take_repair(args)
  local others = {}
  for index, word in ipairs(args) do
    local is_bare = word == "--repair" and not (args[index + 1] or ""):find "^[^-=][^=]*="
    others[#others + 1] = not is_bare and word or nil
  end
  return others, #others < #args
end

---@type kdts.Command
return {
  usage = "verify RECIPE",
  summary = "Compare source and target afresh; --repair alone mends. RECIPE may be a saved plan.",
  options = data.join(require("kdts.cli.commands.run").options,
    { run_command.group("With --repair", run_command.CONFIRM) }),
  needs_migration = true,
  run = function(self, args)
    local others, mends = take_repair(args)
    local job = require("kdts.cli.plan_file").or_recipe(self, others, "builtin")
    if not job then return 0 end
    job.mend = mends
    return (require("kdts.cli.migrate")(job, require("kdts.workflow.examine").verify))
  end,
}
