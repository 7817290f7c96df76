-- What the specs of Oracle and SQL Server both ask of their mocks.
local assert = require "luassert"
local busted = require "busted"
local conformance = require "spec.support.reader_conformance"
local databases = require "spec.support.databases"
local dropping = require "spec.support.dropping"
local migration = require "spec.support.migration"
local mock = require "spec.support.odbc"
local sources = require "kdts.connectors.sources"
local support = require "spec.connectors.sources.support"
local url = require "kdts.base.url"

local reader = {}

---In a describe block. The result has `database`, `open()`, and a fresh `source` for each spec.
function reader.fixture(system, sql)
  local self, uninstall, address = {}, nil, nil
  function self.open() return sources.open(url.parse(address)) end
  busted.lazy_setup(function()
    self.database = databases.postgresql()
    address = mock.dress(self.database, system)
    self.system, self.url = system, address
    self.database:run(sql)
    uninstall = mock.install(system, self.database.name)
  end)
  busted.lazy_teardown(function() uninstall() end)
  busted.before_each(function() self.source = self.open() end)
  busted.after_each(function() self.source:close() end)
  return self
end

---The table's chunks of two rows hold, in order, what one read gives.
function reader.assert_cut(source, name, count)
  local selection, rows = support.selection(source, name), {}
  local chunks = source:chunks(selection, 2)
  for _, chunk in ipairs(chunks) do
    for _, row in ipairs(support.read(source, selection, chunk)) do rows[#rows + 1] = row end
  end
  assert.equal(count, #chunks)
  assert.same(support.read(source, selection), rows)
  assert.equal(#rows, source:count(selection))
end

function reader.assert_loss_caught(fixture, name, rows)
  local recipe = migration.recipe(mock.recipe_fields(fixture.system, fixture.database))
  local result = dropping.expect_caught(recipe, fixture, databases.sqlite(), "--table", name,
    "--engine", "relational", "--via", "builtin")
  assert.same({ rows, rows - 1 }, { result.counted, result.read })
end

---`write` adds a row to the table.
function reader.assert_snapshot(fixture, name, write)
  local source, other <close> = fixture.source, fixture.open()
  local before = #support.rows(source, name)
  local release = assert(other:hold_writes { name })
  source:begin_snapshot()
  assert.has_error(function() fixture.database:run("SET lock_timeout = 50; " .. write) end)
  assert.equal(before, #support.rows(source, name))
  release()
  fixture.database:run(write)
  assert.same({ before, before + 1 }, { #support.rows(source, name), #support.rows(other, name) })
end

---`catalogue` describes the table `r` in `schema`.
function reader.conformance(system, schema, catalogue)
  conformance(system .. " (a mock)", {
    chunks = true,
    make = function(rows)
      local database, values = databases.postgresql(), {}
      local address = mock.dress(database, system)
      for index, row in ipairs(rows) do
        values[index] = ("(%d, '%s', '%s', %d, %.17g, %s)"):format(row.n, row.at, row.device,
          row.big, row.x, row.note and "$$" .. row.note .. "$$" or "NULL")
      end
      database:run(([[%s; CREATE TABLE "%s".r (n int PRIMARY KEY, at timestamp, device varchar(8),
        big int8, x float8, note varchar(80)); INSERT INTO "%s".r VALUES %s]])
        :format(catalogue, schema, schema, table.concat(values, ", ")))
      return address, mock.recipe_fields(system, database)
    end,
  })
end

return reader
