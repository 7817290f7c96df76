local scratch = require "spec.support.scratch"
local support = require "spec.connectors.files.support"

local function read(...) return (support.read(...)) end
local function refusal(...) return support.failure(read, ...) end

describe("JSON", function()
  local OBJECTS = {
    '{"id":9007199254740993,"code":"12","pos":{"x":1.50},"tags":[1.0, "a \\" b", {"k":null}]}',
    '{"pos":null,"id":2,"code":"","at":"2024-01-31T08:00:00+08:00","tags":[]}',
    '{"id":3,"pos":{"x":2},"code":"\\ud83d\\ude00"}',
  }
  local ROWS = {
    "id:int code:text pos.x:decimal tags:text at:instant",
    '9007199254740993|12|1.50|[1.0,"a \\" b",{"k":null}]|-',
    "2||-|[]|2024-01-31 00:00:00+00:00",
    "3|😀|2|-|-",
  }
  local LIST = "[" .. table.concat(OBJECTS, ",") .. "]"

  it("gives the same exact rows from lines, a list or a wrapped list", function()
    assert.same(ROWS, read("t.jsonl", table.concat(OBJECTS, "\r\n")))
    assert.same(ROWS, read("t.json", table.concat(OBJECTS, "\n")))
    assert.same(ROWS, read("t.json", LIST))
    assert.same(ROWS, read("t.jsonl", LIST))
    assert.same(ROWS, read("t.json", (LIST:gsub(",", ",\n  "))))
    assert.same(ROWS, read("t.json", '{"data":{"items":' .. LIST .. "}}"))
  end)

  it("leaves out what lies around the rows only when told", function()
    local text = '{"page":1,"data":' .. LIST .. "}"
    assert.matches("outside them: page.*%-%-records data", refusal("t.json", text))
    local rows, notes = support.read("t.json", text, { records = "data" })
    assert.same(ROWS, rows)
    assert.matches("not copied: page", notes)
    assert.equal("page:int data:text", read("t.json", text, { records = "." })[1])
  end)

  it("does not take 0 and 1 for booleans", function()
    assert.same({ "a:int b:bool", "1|true" }, read("t.json", '{"a":1,"b":true}'))
  end)

  it("rejects a bad line, and no other", function()
    local lines = { '{"a":1}', '{"a":', "[1]", "7", '{"a":1,"a":2}', '{"a":"\\ud800"}', '{"a":2}' }
    local rows = read("t.jsonl", table.concat(lines, "\n"))
    assert.same({ "1", "!", "!", "!", "!", "!", "2" }, { table.unpack(rows, 2) })
  end)

  it("refuses a document that is cut, broken or too deep", function()
    assert.matches("ends in the middle", refusal("t.json", '[{"a":1},{"a":2}'))
    assert.matches("line 2: this is not JSON", refusal("t.json", '[{"a":1},\n]'))
    assert.matches("this is not JSON", refusal("t.json", '[{"a":1}] "cut'))
    assert.matches("64 deep", refusal("t.json", ("["):rep(1000)))
    assert.matches("64 deep", refusal("t.jsonl", ('{"a":'):rep(1000)))
  end)
end)

describe("XML", function()
  it("makes columns of attributes and elements", function()
    assert.same({
      "id:int site:text pos.x:decimal tag:text tag.2:text",
      "1|Zürich & <co>|1.5|a|b",
      "2|-|-||-",
    }, read("t.xml", '<?xml version="1.0" encoding="ISO-8859-1"?>\n'
      .. '<export xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><rows>\n'
      .. '<row id="1"><site>Z\xFCrich &amp; <![CDATA[<co>]]></site><pos x="1.5"/>'
      .. '<tag>a</tag><tag>b</tag></row>\n<row id="2"><site xsi:nil="true"/><tag/></row>\n'
      .. "</rows></export>"))
  end)

  it("reads a single row, and an escaped attribute", function()
    assert.same({ "a:text b:int", "x&y|2" },
      read("t.xml", '<rows><row a="x&amp;y"><b>2</b></row></rows>'))
  end)

  it("rejects text between elements", function()
    assert.equal("!", read("t.xml", "<l><r><a>1</a></r><r>x<a>2</a></r></l>")[3])
  end)

  it("loads no entity and no DTD", function()
    local body = "<l><r><a>&e;</a></r><r><a>2</a></r></l>"
    local external = '<!DOCTYPE l [<!ENTITY e SYSTEM "file://%s">]>'
    local message = refusal("t.xml", external:format(scratch.file("s", "hidden")) .. body)
    assert.matches('declares the entity "e"', message)
    local dtd = scratch.file("l.dtd", '<!ENTITY e "hidden">')
    assert.matches("Entity 'e' not defined",
      refusal("t.xml", ('<!DOCTYPE l SYSTEM "file://%s">'):format(dtd) .. body))
    assert.matches('declares the entity "a"',
      refusal("t.xml", '<!DOCTYPE l [<!ENTITY a "aa"><!ENTITY e "&a;&a;&a;">]>' .. body))
  end)

  it("refuses a document that is cut or too deep", function()
    assert.matches("ends in the middle", refusal("t.xml", "<l><r><a>1</a></r>"))
    assert.matches("64 deep", refusal("t.xml", ("<a>"):rep(100)))
  end)
end)
