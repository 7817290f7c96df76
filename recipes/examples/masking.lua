-- Masks personal columns in whichever tables have them, as for a test system.
--
--   kdtslua recipes/examples/masking.lua --source mysql://mover@db1/shop \
--     --target kaiwudb://loader@kw1/shop_test
local kdts = require "kdts"

local function last_four(value)
  return value and "****" .. (tostring(value):match "%d%d%d%d$" or "")
end

local MASKS = {
  phone = { lua = last_four, type = "VARCHAR(8)" },
  id_card = false, -- left out
}

return kdts.migration {
  description = "Copy a database with its personal columns masked.",
  via = "builtin",

  workflow = function(m)
    local schema = m:discover()
    for _, t in ipairs(schema.tables) do
      for _, column in ipairs(t.columns) do
        if MASKS[column.name] ~= nil then
          m:set(t.name, { columns = { [column.name] = MASKS[column.name] } })
        end
      end
    end
    local run = m:gate(m:plan(schema))
    run:create_schema()
    run:copy()
    return run:verify()
  end,
}
