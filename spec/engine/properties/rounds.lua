-- A round is one random table. KDTSLUA_TEST_SEED is the first round's seed, and
-- KDTSLUA_TEST_ROUNDS their number.
local random_table = require "spec.engine.properties.random_table"

local TABLES_PER_MIGRATION = 25

---Lists of tables for "mariadb" or "mysql", each with a `title` that names its seeds.
return function(server, default_rounds)
  local first = tonumber(os.getenv "KDTSLUA_TEST_SEED" or 1)
  local last = first + tonumber(os.getenv "KDTSLUA_TEST_ROUNDS" or default_rounds) - 1
  local groups = {}
  for from = first, last, TABLES_PER_MIGRATION do
    local to = math.min(last, from + TABLES_PER_MIGRATION - 1)
    local group = { title = ("random tables of seeds %d to %d"):format(from, to) }
    for seed = from, to do group[#group + 1] = random_table(server, seed) end
    groups[#groups + 1] = group
  end
  return groups
end
