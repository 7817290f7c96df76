-- Loads, verifies, and leaves a page for sign-off, whatever the verdict.
--
--   kdtslua recipes/examples/load_verify_report.lua --source mysql://mover@db1/shop \
--     --target kaiwudb://loader@kw1/shop --page shop.html
local kdts = require "kdts"

local options = kdts.options {
  page = { default = "sign-off.html", help = "Where to write the report." },
}

return kdts.migration {
  description = "Copy a database, verify it, and write the report.",

  workflow = function(m)
    local run = m:gate(m:plan(m:discover()))
    run:create_schema()
    run:copy()
    local result = run:verify()
    print(("%s: see %s"):format(run:report(options.page).verdict, options.page))
    return result
  end,
}
