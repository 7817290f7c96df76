-- The tables that a table on the target refers to.
local data = require "kdts.base.data"
local ddl = require "kdts.backends.kdts.ddl"
local posted_ddl = require "kdts.server.schema.posted_ddl"

local POSTGRESQL = [[
SELECT c.relname AS name FROM pg_constraint k JOIN pg_class c ON c.oid = k.confrelid
WHERE k.contype = 'f' AND k.conrelid = to_regclass(%s)]]

---SQLite enforces no foreign keys here, and a time-series table has none.
---@param target kdts.Target
---@param name string
---@return string[] names
return function(target, name)
  ---@cast target kdts.SqlTarget
  local quoted, scheme, names = target.dialect.table_name(name), target.endpoint.scheme, {}
  if scheme == "postgresql" then
    return data.pluck(target:query(POSTGRESQL:format(target.dialect.quote_text(quoted))), "name")
  elseif scheme == "kaiwudb" and target.engine == "relational" then
    for _, row in ipairs(target:query("SHOW CONSTRAINTS FROM " .. quoted)) do
      if row.constraint_type == "FOREIGN KEY" then
        local tokens = ddl.tokens(row.details)
        names[#names + 1] = select(2, posted_ddl.next_group(tokens, 4))
      end
    end
  end
  return names
end
