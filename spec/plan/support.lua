-- Catalogs written by hand, and plans made from them.
local assert = require "luassert"
local data = require "kdts.base.data"
local errors = require "kdts.base.errors"
local job = require "kdts.recipe.job"
local kdts = require "kdts"
local load = require "kdts.recipe.load"
local plan = require "kdts.plan"
local scratch = require "spec.support.scratch"

local support = {}

local TYPES = {
  ["int(11)"] = { kind = "int", bits = 32 },
  ["int(10) unsigned"] = { kind = "int", bits = 64 },
  ["tinyint(1)"] = { kind = "int", bits = 16 },
  ["tinyint(4)"] = { kind = "int", bits = 16 },
  ["datetime(6)"] = { kind = "timestamp", digits = 6 },
  ["varchar(300)"] = { kind = "text", max_chars = 300, max_bytes = 1200 },
  double = { kind = "float", bits = 64 },
  blob = { kind = "bytes" },
}

---Takes "name type".
function support.column(text)
  local name, native = text:match "^(%S+) (.+)$"
  return { name = name, native = native, type = assert(TYPES[native]), nullable = true }
end

function support.table(name, columns, more)
  local source = { name = name, columns = {}, indexes = {}, foreign_keys = {}, checks = {} }
  for index, text in ipairs(columns) do source.columns[index] = support.column(text) end
  return data.overlay(source, { left_behind = {} }, more)
end

function support.readings(more)
  return support.table("readings", {
    "id int(11)", "site varchar(300)", "device_id varchar(300)", "taken_at datetime(6)",
    "temp_f double", "ok tinyint(1)", "debug_blob blob",
  }, data.overlay({ primary_key = { "id" } }, more))
end

---The recipe is a table of keys, or a file's text.
function support.job(recipe, options)
  local migration = type(recipe) == "table" and kdts.migration(recipe)
    or load(scratch.file("site.lua", recipe))
  local urls = { source = "mysql://mover:pw-in-url@db1/plant", target = "kaiwudb://u@kw1/plant" }
  return job.build(migration, data.overlay(not migration.source and urls or nil, options))
end

function support.catalog(more)
  return data.overlay({
    via = "builtin",
    source_version = "MariaDB",
    target_version = "KaiwuDB",
    tables = { support.readings() },
    expressions = {},
    views = {},
    left_behind = {},
    database = { exists = true, can_create = true },
    existing = {},
  }, more)
end

function support.plan(recipe, options, catalog)
  return plan.build(support.job(recipe, options), support.catalog(catalog))
end

---The text of the usage error that the call raises.
function support.usage(action, ...)
  local ok, err = errors.try(action, ...)
  assert.is_false(ok)
  assert.equal("usage", err.kind, err.message)
  return (tostring(err):gsub("/[^\n:]*/", ""))
end

function support.refusal(...)
  return support.usage(support.plan, ...)
end

---One string an item, of the named fields.
function support.rows(items, ...)
  local rows = {}
  for index, item in ipairs(items) do
    local words = {}
    for _, field in ipairs { ... } do words[#words + 1] = item[field] end
    rows[index] = table.concat(words, " ")
  end
  return rows
end

function support.findings(made, field, value)
  local found = {}
  for _, finding in ipairs(made.findings) do
    if finding[field] == value then found[#found + 1] = finding end
  end
  return found
end

return support
