local lexer = require "kdts.base.lua_lexer"
local text_file = require "kdts.base.text_file"

describe("the Lua lexer", function()
  it("gives each token's kind, line and content, and loses no text", function()
    local source = "a <= 'it\\'s' --[=[\n]] ]=] ..\n[[x\n]] 0x1F \"open"
    local found, texts = {}, {}
    for index, token in ipairs(lexer.tokens(source)) do
      texts[index] = token.text
      if token.kind ~= "space" then
        found[#found + 1] = { token.kind, token.line, token.content }
      end
    end
    assert.equal(source, table.concat(texts))
    assert.same({
      { "name", 1 }, { "symbol", 1 }, { "string", 1, "it\\'s" }, { "comment", 1 }, { "symbol", 2 },
      { "string", 3, "x\n" }, { "number", 4 }, { "string", 4 },
    }, found)
  end)

  it("keeps the punctuation in a string from being blamed for a syntax error", function()
    local function hint(source) return select(2, pcall(text_file.compile, source, "a.lua")).hint end
    assert.is_nil(hint "a = '北，南' = 1")
    assert.matches("U%+FF0C", hint "a = { '--'，2 }")
    assert.matches("U%+201D", hint 'a = "north”')
  end)
end)
