local command = require "spec.support.command"
local conformance = require "spec.support.reader_conformance"
local databases = require "spec.support.databases"
local json = require("kdts.core").json
local migration = require "spec.support.migration"
local scratch = require "spec.support.scratch"
local support = require "spec.connectors.files.support"
local vsftpd = require "spec.support.servers.vsftpd"

local FIXTURES = "spec/fixtures/hazards/"

local function places(result, name)
  local found = {}
  for index, record in ipairs(migration.rejects(result.tables[name])) do
    found[index] = record.key["(file and line)"]:match("[^/]*$")
  end
  return found
end

describe("recipes/files.lua", function()
  it("C01: loads a spreadsheet's file", function()
    assert.same({
      { "1", "00417", false },
      { "2", "00418", "" },
      { "3", "12E3", 'valve "B", upper<CR>\nsecond line' },
      { "4", "00420", "last" },
    }, support.load(0, FIXTURES .. "c01_spreadsheet.csv").target
      :rows "SELECT id, meter, replace(remark, char(13), '<CR>') FROM c01_spreadsheet ORDER BY id")
  end)

  it("C02: decodes before it splits", function()
    local path = FIXTURES .. "c02_gbk_pipe.csv"
    assert.same({ { "1", "億达泵站", "1.5" }, { "2", "精誠", "2.5" }, { "3", "三号泵房", "3.5" } },
      support.load(0, path, "--encoding", "GBK").target:rows "SELECT * FROM c02_gbk_pipe")
    assert.matches("line 1: the text is not UTF%-8", support.load(2, path).stderr)
  end)

  it("C03: rejects ragged lines by their numbers", function()
    local result = support.load(4, FIXTURES .. "c03_ragged.csv")
    assert.same({ { "1", "north", "1.5" }, { "4", "west", "4.5" } },
      result.target:rows "SELECT * FROM c03_ragged")
    assert.same({ "c03_ragged.csv:3", "c03_ragged.csv:4", "c03_ragged.csv:6" },
      places(result, "c03_ragged"))
  end)

  it("reports what the sample missed, and what a column cannot hold", function()
    local line = ('{"a":1,"b":"%s"}\n'):format(("x"):rep(1000))
    local path = scratch.file("t.jsonl",
      line:rep(1100) .. '{"a":1,"late":2}\n{"a":1.5}\n{"b":"\\u0000"}\n')
    local result = support.load(4, path, "--sample-mb", "1")
    assert.equal(1100, result.tables.t.written)
    assert.same({ "t.jsonl:1101", "t.jsonl:1102", "t.jsonl:1103" }, places(result, "t"))
    assert.matches('a field "late"', migration.rejects(result.tables.t)[1].reason)
  end)

  it("takes --time for the time-series engine", function()
    local path = scratch.file("t.csv", "at,device,x\n2024-01-31 08:00:00,d1,1.5\n")
    local result = support.load(0, path, "--time", "at", "--primary-tags", "device")
    assert.matches("Engine%s+time", result.stderr)
    assert.same({ { "d1", "1.5" } }, result.target:rows "SELECT device, x FROM t")
  end)
end)

describe("recipes/ftp.lua", function()
  it("infers the columns of a file on a server", function()
    local path = scratch.file("w.csv", "at;bridge;kg\r\n31.01.2024 08:00;7;1,5\r\n")
    command.check { "chmod", "-R", "a+rX", (path:match("^(.*)/")) }
    local server, target = vsftpd.start {}, databases.sqlite()
    finally(function() server:stop() end)
    local url = ("ftp://anonymous:%s@%s:%d%s")
      :format(vsftpd.PASSWORD, server.host, server.port, path)
    migration.expect(0, "ftp", { url = url }, target, "--time", "at", "--primary-tags", "bridge")
    assert.same({ { "7", "1.5" } }, target:rows "SELECT bridge, kg FROM w")
  end)
end)

local NAMES = { "n", "at", "device", "big", "x", "note" }

local function each_row(rows, write)
  local lines = {}
  for index, row in ipairs(rows) do
    local cells = {}
    for position, name in ipairs(NAMES) do cells[position] = write.cell(name, row[name]) end
    lines[index] = write.line:format(table.concat(cells, write.between))
  end
  return table.concat(lines)
end

local WRITERS = {
  csv = {
    file = table.concat(NAMES, ",") .. "\n%s", line = "%s\n", between = ",",
    cell = function(_, value)
      return value and '"' .. tostring(value):gsub('"', '""') .. '"' or ""
    end,
  },
  jsonl = {
    file = "%s", line = "{%s}\n", between = ",",
    cell = function(name, value)
      return ('"%s":%s'):format(name, json.encode(value or json.null))
    end,
  },
  xml = {
    file = "<rows>\n%s</rows>", line = "<row>%s</row>\n", between = "",
    cell = function(name, value)
      return value and ("<%s>%s</%s>"):format(name, value, name) or ""
    end,
  },
}

for format, write in pairs(WRITERS) do
  local function make(rows)
    return scratch.file("r." .. format, write.file:format(each_row(rows, write)))
  end
  conformance("A file in " .. format, {
    make = make,
    chunks = format ~= "xml",
    cut = function(rows)
      local path = make(rows)
      command.check { "gzip", path }
      return scratch.write(path .. ".gz", scratch.read(path .. ".gz"):sub(1, -100))
    end,
  })
end
