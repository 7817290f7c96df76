-- Files on an FTP or SFTP server into KaiwuDB's time-series engine.
--
--   kdtslua ftp --source 'sftp://mover@files1/outbox/*.csv' --target kaiwudb://loader@kw1/harbor \
--     --table weighings --time at --primary-tags bridge
--
-- 1. Name the table to fill. The builtin backend infers its columns; a KDTS server needs them all,
--    in order: --columns "at TIMESTAMPTZ, kg FLOAT8, bridge INT4" --header
-- 2. Say how the files are written, where the plan asks. The options are those of files.lua.
-- 3. Review the plan. The table is then created, and the files are fetched and loaded.
local kdts = require "kdts"

local options = kdts.options {
  kdts_timezone = { help = "The zone in which the KDTS server reads a time with no offset." },
}

return kdts.extend("files", {
  description = "Load files from an FTP or SFTP server into KaiwuDB's time-series engine.",
  accepts = { "ftp", "ftps", "sftp" },
  engine = "timeseries",
  kdts = { timezone = options.kdts_timezone },
})
