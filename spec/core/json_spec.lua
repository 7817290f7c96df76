local json = require("kdts.core").json

describe("JSON", function()
  it("comes back as it was", function()
    local text = '{"a":[],"b":{},"c":[null,9007199254740993,18446744073709551615,3.0,'
      .. '0.1234567890123456789012],"d":"\\"三\\u0000\\n"}'
    assert.equal(text, json.encode(json.decode(text)))
  end)

  it("gives Lua's own numbers where they are exact", function()
    assert.same({ math.mininteger, 0.1, 1e300 }, json.decode "[-9223372036854775808, 0.1, 1e300]")
  end)

  it("is indented with sorted keys", function()
    local text = json.encode({ b = { 1 }, a = json.array() }, true)
    assert.equal('{\n  "a": [],\n  "b": [\n    1\n  ]\n}', text)
  end)

  it("names the line of a fault", function()
    assert.matches("^line 2: ", select(2, json.decode '{"a":\n,}'))
    assert.matches("premature", select(2, json.decode '{"a": [1'))
    assert.matches("nested", select(2, json.decode(("["):rep(100000))))
  end)

  it("refuses half of a surrogate pair, which no text can hold", function()
    for _, half in ipairs { "\\ud800", "\\uDBFF\\u0041", "\\udc00", "\\ud83d\\ude00\\ude00" } do
      assert.matches("^line 2: .*surrogate", select(2, json.decode('[\n"' .. half .. '"]')))
    end
    assert.equal("😀\\ud800\u{d7ff}", json.decode [["\uD83D\ude00\\ud800\ud7ff"]])
  end)

  it("refuses a string that opens after the value", function()
    assert.matches("trailing", select(2, json.decode '{"a":1} "b'))
  end)

  it("refuses what it cannot hold", function()
    local loop = {}
    loop.self = loop
    for _, value in ipairs { loop, { 1, key = 2 }, { print }, math.huge } do
      assert.matches("JSON", select(2, pcall(json.encode, value)))
    end
  end)

  it("stays valid around a stray byte", function()
    assert.equal("a\u{fffd}b", json.decode(json.encode "a\255b"))
  end)
end)
