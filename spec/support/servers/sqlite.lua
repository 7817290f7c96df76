-- SQLite files, reached through the `sqlite3` shell.
local command = require "spec.support.command"
local delimited = require "spec.support.servers.delimited"

local sqlite = {}

local ROW_END = "\31<row>\31"

function sqlite.run(database, sql)
  return command.check({
    "sqlite3", "-init", "/dev/null", "-batch", "-bail", "-cmd", ".timeout 10000",
    "-separator", delimited.FIELD, "-newline", ROW_END, "-nullvalue", delimited.NULL, database.path,
  }, { stdin = sql })
end

---The shell ends a value at its first NUL, so select hex() of binary values.
function sqlite.rows(database, sql)
  return delimited.rows(sqlite.run(database, sql), ROW_END)
end

return sqlite
