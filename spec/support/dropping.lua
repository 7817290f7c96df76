-- Makes any connector's reader drop rows inside the real executable, as an unknown fault would.
-- The source's `count` is left alone.
--
--   command.kdtslua(args, { env = dropping.env() })
--   dropping.expect_caught("mysql", source, target, "--table", "t")
local command = require "spec.support.command"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"

local dropping = {}

local SITE = [[
local sources = require "kdts.connectors.sources"
local open, ROWS, TABLE = sources.open, %d, %q

local function lossy(cursor)
  local left = ROWS
  return setmetatable({ read = function(_, batch)
    while left > 0 do
      local allowed = batch:limit(1)
      local more = cursor:read(batch)
      batch:limit(allowed)
      if not more then return false end
      left = left - #batch
    end
    return cursor:read(batch)
  end }, { __index = cursor })
end

function sources.open(endpoint)
  local inner = open(endpoint)
  local function read(_, selection, chunk)
    local cursor = inner:read(selection, chunk)
    return (not TABLE or selection.table.name == TABLE) and lossy(cursor) or cursor
  end
  return setmetatable({ read = read }, {
    __close = function() inner:close() end,
    __newindex = inner,
    __index = function(_, key)
      local found = inner[key]
      return type(found) == "function" and function(_, ...) return found(inner, ...) end or found
    end,
  })
end

return {}
]]

---The environment in which each read loses its first `rows` (1), in `table` (all) of the source.
function dropping.env(options)
  options = options or {}
  return { KDTSLUA_SITE = scratch.file("site.lua", SITE:format(options.rows or 1, options.table)) }
end

---As `migration.expect(4, ...)`, and fails unless the source's count is what caught the loss.
---`counted` and `read` of the result are the two numbers in the first such note.
function dropping.expect_caught(recipe, source, target, ...)
  local result = command.kdtslua(migration.arguments(recipe, source, target, "--yes", ...),
    { env = dropping.env() })
  if result.status ~= 4 then
    error(("exit %d, not 4\n%s"):format(result.status, result.stderr), 2)
  end
  for _, each in ipairs(migration.read(result).document.tables) do
    local counted, read =
      table.concat(each.notes, "\n"):match "the source counts ([%d,]+) rows?, but ([%d,]+)"
    if counted and not each.verified then
      result.counted = tonumber((counted:gsub(",", "")))
      result.read = tonumber((read:gsub(",", "")))
      return result
    end
  end
  error("no table was found short of the source's count\n" .. result.stderr, 2)
end

return dropping
