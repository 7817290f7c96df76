-- Reads files through the source alone, and through the stock recipe.
local core = require "kdts.core"
local databases = require "spec.support.databases"
local errors = require "kdts.base.errors"
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"
local sources = require "kdts.connectors.sources"
local url = require "kdts.base.url"

local support = {}

function support.read_options(rules, listed)
  rules = rules or {}
  return {
    rules_for = function() return rules end,
    listed = listed or {}, defaults = rules, engine = "relational",
  }
end

---The source, and a selection of all of its first table.
function support.open(path, read, structure)
  local source = sources.open(url.parse(path))
  local read_options = support.read_options { read = read, structure = structure }
  local found = source:inspect({ source:list_tables(read_options)[1].name }, read_options)[1]
  local fields = {}
  for slot, column in ipairs(found.columns) do fields[slot] = { column = column.name } end
  return source, { table = found, fields = fields }
end

---Each row as "a|b|c", with "-" for NULL and "!" for an invalid value.
function support.rows(source, selection, chunk, batch_rows)
  local rows, cursor = {}, source:read(selection, chunk)
  local batch <close> = core.batch(#selection.fields, batch_rows or 2, 1 << 20)
  while cursor:read(batch) do
    assert(#batch <= (batch_rows or 2))
    for row = 1, #batch do
      local texts = {}
      for slot in ipairs(selection.fields) do
        local text, kind = batch:text(row, slot)
        texts[slot] = kind == "invalid" and "!" or text or "-"
      end
      rows[#rows + 1] = table.concat(texts, "|")
    end
  end
  return rows
end

---A line of "name:kind" and then the rows; and the plan's notes.
function support.read_path(path, read, structure)
  local source, selection = support.open(path, read, structure)
  local columns = {}
  for index, column in ipairs(selection.table.columns) do
    columns[index] = column.name .. ":" .. column.type.kind
  end
  return { table.concat(columns, " "), table.unpack(support.rows(source, selection)) },
    table.concat(selection.table.notes, "\n")
end

function support.read(name, text, ...)
  return support.read_path(scratch.file(name, text), ...)
end

---The message and hint of a call that must fail.
function support.failure(action, ...)
  local ok, err = errors.try(action, ...)
  assert(not ok, "it did not fail")
  assert(not err.message:find("traceback"), err.message)
  return tostring(err)
end

---Runs the stock recipe into SQLite, and adds `target` to the result.
function support.load(status, path, ...)
  local target = databases.sqlite()
  local result = migration.expect(status, "files", { url = path }, target, ...)
  result.target = target
  return result
end

return support
