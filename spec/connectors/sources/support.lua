-- What the specs of the MySQL source share.
local core = require "kdts.core"
local databases = require "spec.support.databases"
local errors = require "kdts.base.errors"
local sources = require "kdts.connectors.sources"
local url = require "kdts.base.url"

local support = {}

---Describes the specs once for each server. `body` gets the maker of databases.
function support.on_each_server(describe, pending, title, body)
  describe(title .. " on MariaDB", function() body(databases.mysql, true) end)
  if databases.has_mysql8 then
    describe(title .. " on MySQL", function() body(databases.mysql8, false) end)
  else
    pending(title .. " on MySQL, which `make tools` installs")
  end
end

function support.open(database, query)
  return sources.open(url.parse(database.url .. (query or "")))
end

---Every column of a table, with `extra` laid over it.
function support.selection(source, name, extra)
  local selection = { table = source:inspect({ name })[1], fields = {} }
  for slot, column in ipairs(selection.table.columns) do
    selection.fields[slot] = { column = column.name }
  end
  for key, value in pairs(extra or {}) do
    selection[key] = value
  end
  return selection
end

---Rows of text with false for NULL, and rows of kinds.
function support.read(source, selection, chunk)
  local batch, rows, kinds = core.batch(#selection.fields), {}, {}
  local cursor = source:read(selection, chunk)
  while cursor:read(batch) do
    for row = 1, #batch do
      rows[#rows + 1], kinds[#rows + 1] = {}, {}
      for slot = 1, #selection.fields do
        local text, kind = batch:text(row, slot)
        rows[#rows][slot], kinds[#rows][slot] = text or false, kind or false
      end
    end
  end
  return rows, kinds
end

function support.rows(source, name, extra)
  return support.read(source, support.selection(source, name, extra))
end

---The kdts.Error that the call raises.
function support.failure(action, ...)
  local ok, err = errors.try(action, ...)
  assert(not ok, "the call did not fail")
  return err
end

---A counter of the source's own connection.
function support.status(source, name)
  return tonumber(source.session:query(("SHOW SESSION STATUS LIKE '%s'"):format(name))[1][2])
end

---Restarts the database's server with more flags. Returns the function that undoes it.
function support.restart_with(database, ...)
  local server, flags = database.server, { ... }
  local usual_words = server.words
  server.words = function(port)
    local words = usual_words(port)
    return table.move(flags, 1, #flags, #words + 1, words)
  end
  server:restart()
  return function()
    server.words = usual_words
    server:restart()
  end
end

return support
