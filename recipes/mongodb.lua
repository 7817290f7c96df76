-- A MongoDB collection into KaiwuDB's time-series engine, through KDTS.
--
--   kdtslua mongodb --kdts http://kdts1:8989 \
--     --source mongodb://mover@mongo1/trucks --target kaiwudb://loader@kw1/trucks \
--     --table pings --columns "at TIMESTAMPTZ, odometer INT8, truck INT4" \
--     --time at --primary-tags truck
--
-- 1. Name the collection and the fields to copy, since documents have no schema.
-- 2. Choose documents with --from and --to, or with read.query in a recipe that extends this one.
-- 3. Review the plan. Its DDL is kdtslua's own, since KDTS has no types for MongoDB.
-- 4. KDTS creates the table and copies the documents.
local kdts = require "kdts"

local options = kdts.options {
  columns = { help = [[The fields to copy, as "NAME TYPE, ..." with KaiwuDB's types.]] },
  retention = { help = "How long KaiwuDB keeps rows, such as 90d. Default: for ever." },
}

return kdts.migration {
  description = "Copy a MongoDB collection into KaiwuDB's time-series engine.",
  accepts = { "mongodb" },
  engine = "timeseries",
  retention = options.retention,
  defaults = { structure = kdts.structure(options.columns) },
}
