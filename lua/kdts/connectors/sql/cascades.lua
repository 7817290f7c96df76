-- Finds the foreign keys on a target that refer to a table, and what they do when its rows change.
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local kwdb = require "kdts.connectors.kaiwudb.catalogue"
local lexer = require "kdts.rules.sql_lexer"

---@class kdts.Cascade
---@field child string its table, as SQL names it
---@field columns string[]
---@field parent_columns string[]
---@field deletes boolean whether a DELETE of a parent row changes the child's
---@field updates boolean likewise

-- A row for each column of each foreign key.
local POSTGRESQL = [[
SELECT k.oid::text AS id, k.conrelid::regclass::text AS child, own.attname AS own,
  parent.attname AS parent, k.confdeltype NOT IN ('a', 'r') AS deletes,
  k.confupdtype NOT IN ('a', 'r') AS updates
FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey) AS pair (own, parent)
JOIN pg_attribute own ON own.attrelid = k.conrelid AND own.attnum = pair.own
JOIN pg_attribute parent ON parent.attrelid = k.confrelid AND parent.attnum = pair.parent
WHERE k.contype = 'f' AND k.confrelid = to_regclass(%s)]]

---@type table<string, fun(target: kdts.SqlTarget, name: string): kdts.Cascade[]>
local finders = {}

function finders.postgresql(target, name)
  local sql = POSTGRESQL:format(target.dialect.quote_text(target.dialect.table_name(name)))
  local _, keys = data.group(target:query(sql), "id")
  for index, rows in ipairs(keys) do
    keys[index] = {
      child = rows[1].child,
      columns = data.pluck(rows, "own"),
      parent_columns = data.pluck(rows, "parent"),
      deletes = rows[1].deletes,
      updates = rows[1].updates,
    }
  end
  return keys
end

---@param details string as in: FOREIGN KEY (p) REFERENCES parent(id) ON DELETE CASCADE
---@return string? parent, table cascade
local function read_constraint(details)
  local tokens, lists, parent, list = assert(lexer.tokens(details)), {}, nil, nil
  local actions = ""
  for index, token in ipairs(tokens) do
    local symbol = token.kind == "symbol" and token.value
    if symbol == "(" then
      list, parent = {}, tokens[index - 1].value
      lists[#lists + 1] = list
    elseif symbol == ")" then
      list, actions = nil, details:sub(token.last + 1)
    elseif list and not symbol then
      list[#list + 1] = token.value
    end
  end
  local function acts(event)
    return (actions:find("ON " .. event .. " CASCADE") or actions:find("ON " .. event .. " SET"))
      ~= nil
  end
  return parent,
    { columns = lists[1], parent_columns = lists[2], deletes = acts "DELETE",
      updates = acts "UPDATE" }
end

function finders.kaiwudb(target, name)
  local found, seen = {}, {}
  for _, link in ipairs(target.engine == "relational" and kwdb.dependencies(target) or {}) do
    if link.kind == "fk" and link.needed.name == name and not seen[link.user] then
      seen[link.user] = true
      local child = link.user.quoted or errors.raise("failed",
        ("table %s refers to %s, so a change may cascade"):format(link.user.shown, name))
      for _, row in ipairs(target:query("SHOW CONSTRAINTS FROM " .. child)) do
        if row.constraint_type == "FOREIGN KEY" then
          local parent, cascade = read_constraint(row.details)
          found[#found + 1] = parent == name and data.overlay(cascade, { child = child }) or nil
        end
      end
    end
  end
  return found
end

---SQLite enforces foreign keys only for a connection that asks it to.
function finders.sqlite()
  return {}
end

---@param target kdts.Target
---@param name string
---@return kdts.Cascade[]
return function(target, name)
  ---@cast target kdts.SqlTarget
  return finders[target.endpoint.scheme](target, name)
end
