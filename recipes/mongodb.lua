-- MongoDB collections into KaiwuDB.
--
--   kdtslua mongodb --source mongodb://mover@mongo1/trucks --target kaiwudb://loader@kw1/trucks \
--     --table pings --time at --primary-tags truck
--
-- 1. Fields and their types are inferred from a sample. KDTS needs them named, with --columns.
-- 2. Choose documents with --from and --to, or with read.query in a recipe that extends this one.
-- 3. Review the plan. For relational tables give --engine relational, which KDTS cannot do.
-- 4. The tables are created, and the documents copied.
local kdts = require "kdts"

local options = kdts.options {
  columns = { help = [[The fields to copy, as "NAME TYPE, ..." with KaiwuDB's types.]] },
  retention = { help = "How long KaiwuDB keeps rows, such as 90d. Default: for ever." },
}

return kdts.migration {
  description = "Copy MongoDB collections into KaiwuDB.",
  accepts = { "mongodb" },
  engine = "timeseries",
  retention = options.retention,
  defaults = { structure = kdts.structure(options.columns) },
}
