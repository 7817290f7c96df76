-- A SQLite file into either of KaiwuDB's engines. The file is only read.
--
--   kdtslua sqlite --source sqlite:logger.db --target kaiwudb://loader@kw1/logger
--
-- 1. Read each table once: its values decide the columns' types, whatever was declared.
-- 2. For --engine timeseries, give each table its --time and --primary-tags.
-- 3. Review the plan. The tables are then created, copied and compared.
local kdts = require "kdts"

local options = kdts.options {
  skip_tables = { default = {}, help = "Tables to leave out." },
  where = { help = "An SQL condition that the copied rows meet." },
}

local tables = {}
for _, name in ipairs(options.skip_tables) do
  tables[name] = false
end

return kdts.migration {
  description = "Copy a SQLite file into KaiwuDB.",
  accepts = { "sqlite" },
  via = "builtin",
  tables = tables,
  defaults = { where = options.where },
}
