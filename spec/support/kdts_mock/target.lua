-- Runs SQL on the KaiwuDB that a request names, through `psql`.

-- psql hangs if it inherits the runtime that `make sanitize` preloads.
local PSQL = "env -u LD_PRELOAD psql -Xq -h %s -p %s -U %s -d %s -c %s 2>&1"

local function quoted(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

---Returns nil, or what the server said against it.
return function(datasource, database, statement)
  local line = PSQL:format(quoted(datasource.host),
    quoted(datasource.port), quoted(datasource.username), quoted(database), quoted(statement))
  local psql = assert(io.popen(line))
  local said = psql:read "a"
  return not psql:close() and said or nil
end
