-- Gates and rules for every migration on a machine, those of the stock recipes included.
--
--   export KDTSLUA_SITE=$PWD/recipes/examples/site_policy.lua

local function no_id_cards(plan)
  for _, t in ipairs(plan.tables) do
    for _, column in ipairs(t.columns) do
      -- By its name on the source, so that a new name does not get it past.
      if (column.source_name or column.name) == "id_card" then
        return false, t.source_name .. ".id_card may not leave its database",
          "Leave it out with columns = { id_card = false }."
      end
    end
  end
end

local function column_type(column)
  if column.name:find "_pct$" then return "FLOAT4" end
end

return { gates = { no_id_cards }, rules = { type = column_type } }
