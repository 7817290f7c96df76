local core = require "kdts.core"
local fixes = require "kdts.rules.fixes"

-- What becomes of one text: the value or the fault, and how many repairs are counted.
local function convert(repair, text, max_chars)
  local rule = { kind = "text", nullable = true, max_chars = max_chars }
  local column = { rule = rule, repair = repair }
  local batch = core.batch(1)
  batch:add { text }
  local refusals, repaired = core.converter {
    { slot = 1, rule = fixes.rule(column), fix = fixes.fixer(column) },
  }:convert(batch)
  return { refusals[1] and "!" .. refusals[1].fault or batch:text(1, 1) or false, #repaired }
end

describe("a repair of text", function()
  it("changes nothing unless it is chosen", function()
    for _, text in ipairs { "", "a\0b", "a\1", "cafÃ©", "\u{FFFD}" } do
      assert.same({ text, 0 }, convert(nil, text))
    end
  end)

  it("finds and removes exactly the documented characters", function()
    for _, range in ipairs { { 0, 0x200 }, { 0xFFF0, 0x10001 } } do
      for code = range[1], range[2] do
        local illegal = code > 0 and code < 32 and code ~= 9 and code ~= 10 and code ~= 13
          or code >= 0x7F and code <= 0x9F or code == 0xFFFE or code == 0xFFFF
        local text = "三" .. utf8.char(code)
        assert.same({ illegal and "!illegal" or text, 0 },
          convert({ illegal_characters = "reject" }, text))
        assert.same({ illegal and "三" or text, 1 },
          convert({ illegal_characters = "remove" }, text .. "\1"))
      end
    end
  end)

  it("replaces stray bytes, and takes the replacement as plain text", function()
    assert.same({ "a%1三%1%1", 1 },
      convert({ illegal_characters = { replace = "%1" } }, "a\xFF三\1\xE4"))
  end)

  it("goes on to the fault that the last one uncovers", function()
    local repair = { zero_bytes = "remove", illegal_characters = "remove", empty_strings = "null" }
    assert.same({ false, 3 }, convert(repair, "\0\1"))
    assert.same({ " ", 1 }, convert({ empty_strings = "space" }, ""))
  end)

  it("is not counted if the value still does not fit", function()
    assert.same({ "!length", 0 }, convert({ zero_bytes = { replace = "--" } }, "a\0", 2))
  end)

  it("tells damaged text from sound text", function()
    for _, text in ipairs { "café", "€12 – “café”™", "三号泵房", "SÃO PAULO", "🌡" } do
      assert.same({ text, 0 }, convert({ encoding = "redecode" }, text))
    end
    assert.same({ "!misread", 0 }, convert({ encoding = "check" }, "cafÃ©"))
    assert.same({ "三号", 1 }, convert({ encoding = "redecode" }, "ä¸‰å\u{8F}·"))
    assert.same({ "!damaged", 0 }, convert({ encoding = "redecode" }, "a\u{FFFD}"))
    assert.same({ "!damaged", 0 }, convert({ encoding = "check" }, "锟斤拷"))
  end)
end)
