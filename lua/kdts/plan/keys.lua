-- Keys, indexes and checks under the target's names. Whatever cannot hold there is reported.
local data = require "kdts.base.data"
local json = require("kdts.core").json
local shape = require "kdts.rules.shape"

local keys = {}

---@param draft kdts.TableDraft
---@param names string[] on the source
---@param unchanged? boolean the values must be the source's own
---@return string[]? names on the target
---@return string? reason
local function rename(draft, names, unchanged)
  local renamed = json.array()
  for index, name in ipairs(names) do
    local column = draft.copied[name]
    if not column or not column.source_name then
      return nil, ('column "%s" is not copied'):format(name)
    elseif unchanged and shape.is_computed(column) then
      return nil, ('column "%s" is computed'):format(name)
    end
    renamed[index] = column.name
  end
  return renamed
end

---@param draft kdts.TableDraft
---@param index kdts.Index
---@return kdts.Index?, string? reason
local function carry_index(draft, index)
  local parts = json.array()
  for position, part in ipairs(index.columns) do
    local names, reason = rename(draft, { part.name }, index.unique)
    if not names then return nil, reason end
    parts[position] = { name = names[1], descending = part.descending }
  end
  return { name = index.name, unique = index.unique, columns = parts }
end

---@param draft kdts.TableDraft
---@param check kdts.Check
---@return kdts.Check?, string? reason
local function carry_check(draft, check)
  local expression = json.array()
  for position, piece in ipairs(check.expression) do
    expression[position] = piece
    if type(piece) == "table" and piece.column then
      local names, reason = rename(draft, { piece.column }, true)
      if not names then return nil, reason end
      if draft.copied[piece.column].type_chosen then
        return nil, ('column "%s" gets another type'):format(piece.column)
      end
      expression[position] = { column = names[1] }
    end
  end
  return { name = check.name, expression = expression }
end

---@param draft kdts.TableDraft
---@param names string[] on the target
---@return boolean
local function is_unique(draft, names)
  local wanted = data.set(names)
  local function same(key)
    for _, part in ipairs(key) do
      if not wanted[type(part) == "table" and part.name or part] then return false end
    end
    return #key == #names
  end
  for _, index in ipairs(draft.plan.indexes) do
    if index.unique and same(index.columns) then return true end
  end
  return same(draft.plan.primary_key or {})
end

---@param draft kdts.TableDraft
---@param parent kdts.TableDraft
---@param key kdts.ForeignKey
---@return boolean
local function types_were_parted(draft, parent, key)
  for index, name in ipairs(key.columns) do
    local own, other = draft.copied[name], parent.copied[key.parent_columns[index]]
    if (own.type_chosen or other.type_chosen) and own.type ~= other.type then return true end
  end
  return false
end

---@param draft kdts.TableDraft
---@param key kdts.ForeignKey
---@param drafts table<string, kdts.TableDraft>
---@return kdts.ForeignKey?, string? reason
local function carry_foreign_key(draft, key, drafts)
  local parent = drafts[key.parent]
  if not parent then return nil, ('table "%s" is not copied'):format(key.parent) end
  if parent.plan.selection.where or parent.plan.selection.range or parent.rules.row then
    return nil, ('only some rows of "%s" are copied'):format(key.parent)
  end
  local own, own_reason = rename(draft, key.columns, true)
  local others, other_reason = rename(parent, key.parent_columns, true)
  if not (own and others) then return nil, own_reason or other_reason end
  if not is_unique(parent, others) then
    return nil, ('"%s" has no unique key on those columns'):format(parent.plan.name)
  end
  if types_were_parted(draft, parent, key) then return nil, "its two ends get different types" end
  return data.overlay(key, { columns = own, parent = parent.plan.name, parent_columns = others })
end

---@param draft kdts.TableDraft
---@param field "indexes"|"checks"|"foreign_keys"
---@param what string
---@param carry function
---@param drafts? table<string, kdts.TableDraft>
local function carry_all(draft, field, what, carry, drafts)
  for _, item in ipairs(draft.source[field]) do
    ---@type table?, string?
    local carried, reason = nil, "a time-series table has none"
    if draft.job.engine == "relational" then carried, reason = carry(draft, item, drafts) end
    if carried then
      table.insert(draft.plan[field], carried)
    else
      draft.report:left_behind(draft.plan.name, what .. " " .. item.name, reason)
    end
  end
end

---@param draft kdts.TableDraft
local function carry_primary_key(draft)
  local key = draft.source.primary_key
  if not key then return end
  ---@type string[]?, string?
  local names, reason = nil, "the time and primary tags identify a row"
  if draft.job.engine == "relational" then names, reason = rename(draft, key) end
  draft.plan.primary_key = names
  if not names then
    draft.report:left_behind(draft.plan.name, ("primary key (%s)"):format(table.concat(key, ", ")),
      reason)
  end
end

---A table that exists keeps its own keys.
---@param draft kdts.TableDraft
function keys.carry_own(draft)
  if draft.existing then
    local key = draft.job.engine == "relational" and draft.existing.key
    local filled = data.set(data.pluck(draft.plan.columns, "name"))
    -- Rows are looked up by their key, which the target must then have no hand in.
    for _, name in ipairs(draft.job.shared and key or {}) do key = filled[name] and key end
    draft.plan.primary_key = key and json.array(data.join(key)) or nil
    return
  end
  carry_primary_key(draft)
  carry_all(draft, "indexes", "index", carry_index)
  carry_all(draft, "checks", "check", carry_check)
  for _, column in ipairs(draft.plan.columns) do
    local stored = shape.is_computed(column) and draft.source_columns[column.source_name]
    if stored and (stored.default or stored.next_serial or stored.comment) then
      local what = ('the default, numbering or comment of "%s"'):format(stored.name)
      draft.report:left_behind(draft.plan.name, what, "the column is computed")
    end
  end
end

---Needs every table's own keys.
---@param draft kdts.TableDraft
---@param drafts table<string, kdts.TableDraft> by source name
function keys.carry_foreign(draft, drafts)
  if draft.existing then
    draft.plan.parents = json.array()
    for _, key in ipairs(draft.source.foreign_keys) do
      local parent = drafts[key.parent]
      draft.plan.parents[#draft.plan.parents + 1] = parent and parent.plan.name
    end
    return
  end
  carry_all(draft, "foreign_keys", "foreign key", carry_foreign_key, drafts)
end

return keys
