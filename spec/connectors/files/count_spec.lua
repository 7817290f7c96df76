local databases = require "spec.support.databases"
local dropping = require "spec.support.dropping"
local migration = require "spec.support.migration"
local optional = require "spec.support.optional"
local scratch = require "spec.support.scratch"
local support = require "spec.connectors.files.support"

describe("a file source's own count", function()
  local function caught(path)
    local result = dropping.expect_caught("files", { url = path }, databases.sqlite())
    assert.equal(result.counted - 1, result.read)
    return result.counted
  end

  for name, text in pairs {
    ["t.csv"] = 'a,b\n1,"x\ny"\n\n2,z\n,\n3,z',
    ["t.jsonl"] = '{"a":1}\n\n{"a":2}\n{"a":3}',
    ["t.json"] = '[{"a":1},{"a":2},{"a":3}]',
    ["t.xml"] = "<t><r><a>1</a></r><r><a>2</a></r><r><a>3</a></r></t>",
  } do
    it("catches a reader that drops a row of " .. name, function()
      assert.equal(3, caught(scratch.file(name, text)))
    end)
  end

  for _, name in ipairs { "counted-deflate.avro", "counted-gzip.parquet", "counted-zlib.orc" } do
    if name:find "avro" or not optional.skips("Parquet and ORC", pending) then
      it("catches a reader that drops a row of " .. name, function()
        local path = "spec/fixtures/columnar/" .. name
        assert.equal(#support.read_path(path) - 1, caught(path))
      end)
    end
  end

  it("agrees with the reader on any delimited text", function()
    local SIGNS = { "a", "a", ",", ",", '"', '"', " ", "\t", "\n", "\n", "\r", "\r\n", "\1" }
    local path = scratch.file("t.csv", "")
    math.randomseed(1)
    for round = 1, 16 do
      local read = { delimiter = ",", header = true, trim = round & 1 == 1 }
      if round & 2 == 2 then read.quote = false end
      local head = (round & 4 == 4 and "h" or "h,i") .. (round & 8 == 8 and "\r\n" or "\n")
      scratch.write(path, head .. head:gsub("%a", "v"):rep(3))
      local source, selection = support.open(path, read)
      local file = selection.table.details.files[1]
      source.check_unchanged = function() end
      for _ = 1, 150 do
        local signs = {}
        for index = 1, math.random(0, 14) do signs[index] = SIGNS[math.random(#SIGNS)] end
        local text = head .. table.concat(signs)
        scratch.write(path, text)
        file.size = #text
        assert.equal(#support.rows(source, selection), source:count(selection),
          ("round %d: %q"):format(round, text))
      end
    end
  end)
end)

describe("a Lua source's own count", function()
  local function recipe(count)
    return migration.recipe([[sources = { own = function() return kdts.reader { tables = { t = {
      structure = kdts.structure "a INT4", count = function() return ]] .. count .. [[ end,
      rows = function()
        return coroutine.wrap(function() for a = 1, 3 do coroutine.yield { a = a } end end)
      end } } } end }]])
  end
  local SOURCE = { url = "own://h/d" }

  it("passes if it agrees, or is nil", function()
    migration.expect(0, recipe "3", SOURCE, databases.sqlite())
    migration.expect(0, recipe "nil", SOURCE, databases.sqlite())
  end)

  it("catches a reader that drops a row", function()
    local result = dropping.expect_caught(recipe "3", SOURCE, databases.sqlite())
    assert.same({ 3, 2 }, { result.counted, result.read })
  end)
end)
