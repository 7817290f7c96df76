-- CSV files on an FTP or SFTP server into KaiwuDB's time-series engine, through KDTS.
--
--   kdtslua ftp --kdts http://kdts1:8989 \
--     --source 'sftp://mover@files1/outbox/*.csv' --target kaiwudb://loader@kw1/harbor \
--     --table weighings --columns "at TIMESTAMPTZ, kg FLOAT8, bridge INT4" --header \
--     --time at --primary-tags bridge
--
-- 1. Name the table to fill, and the files' columns in their order.
-- 2. Say how the files are written. A line that does not fit fails the table.
-- 3. Review the plan. KDTS then creates the table, fetches the files and loads them.
local kdts = require "kdts"

local options = kdts.options {
  columns = { help = [[The files' columns, as "NAME TYPE, ..." with KaiwuDB's types.]] },
  delimiter = { help = [[The character between values; \t is a tab. Default: a comma.]] },
  encoding = { help = "Such as GBK. Default: UTF-8." },
  time_format = { help = [[Such as "%d/%m/%Y %H:%M:%S". Default: 2024-01-31 08:00:00.]] },
  header = { default = false, help = "Each file's first line names its columns, and is skipped." },
  null = { help = "The text that stands for NULL." },
}

return kdts.migration {
  description = "Load CSV files from an FTP or SFTP server into KaiwuDB's time-series engine.",
  accepts = { "ftp", "sftp" },
  engine = "timeseries",
  defaults = {
    structure = kdts.structure(options.columns),
    read = {
      delimiter = options.delimiter == "\\t" and "\t" or options.delimiter,
      encoding = options.encoding,
      time_format = options.time_format,
      header = options.header,
      null = options.null,
    },
  },
}
