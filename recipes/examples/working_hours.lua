-- A gate that keeps migrations off the source during the working day.
--
--   kdtslua recipes/examples/working_hours.lua --source mysql://mover@db1/shop \
--     --target kaiwudb://loader@kw1/shop
local kdts = require "kdts"

local OPENS, CLOSES = 8, 18 -- by this machine's clock

local function outside_working_hours(_, context)
  -- Gates also judge `plan` and `check`, which this site allows at any hour.
  if context.job.command ~= "run" then return true end
  local hour = os.date("*t").hour
  if hour >= OPENS and hour < CLOSES then
    return false, ("no migration starts between %d:00 and %d:00"):format(OPENS, CLOSES),
      "Run it this evening."
  end
end

return kdts.migration {
  description = "Copy a database, but not during working hours.",
  gates = { outside_working_hours },
}
