-- Brings what format 1 stored of a run up to date, in memory. Each function changes its argument.
local upgrade = {}

---@param holder table
---@param renames table<string, string> the new key by the old
local function rename(holder, renames)
  for old, new in pairs(renames) do
    if holder[old] ~= nil then holder[new], holder[old] = holder[old], nil end
  end
end

---@param plan table
function upgrade.plan(plan)
  plan.write = plan.write or plan.catch_up and "merge" or plan.repairs and "sync" or "insert"
  plan.catch_up, plan.repairs = nil, nil
  rename(plan, { share = "shard" })
  for _, table_plan in ipairs(plan.tables) do
    table_plan.ddl.swap = table_plan.ddl.swap or {}
    for _, column in ipairs(table_plan.columns) do
      -- The digests that were stored with the plan say no more of such a column.
      local rule = column.rule or {}
      rule.meaning, rule.opaque = rule.opaque and "null_or_not" or rule.meaning, nil
    end
  end
end

---@param stored table what run.json holds
function upgrade.run(stored)
  upgrade.plan(stored.plan)
  rename(stored, { origin = "settings" })
  rename(stored.settings or {}, { has_hooks = "has_code" })
end

---@param key string of the journal
---@param value any
function upgrade.entry(key, value)
  if value and (key:find "^chunk/" or key:find "^intent/") then
    rename(value, { astray = "mismatched", first_astray = "first_mismatched" })
  elseif value and key:find "^compared/" then
    rename(value, { account = "row_counts" })
  end
end

---@param agreed table what the shards of a plan keep on the target
function upgrade.agreement(agreed)
  upgrade.plan(agreed.plan)
  for _, cuts in ipairs(agreed.cuts) do
    for _, cut in ipairs(cuts) do rename(cut, { share = "shard" }) end
  end
end

return upgrade
