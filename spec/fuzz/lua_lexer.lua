-- Any text is accepted, and its tokens joined give it back.
local lexer = require "kdts.base.lua_lexer"

return function(input)
  local texts = {}
  for index, token in ipairs(lexer.tokens(input)) do
    assert(token.text ~= "", "a token is empty")
    texts[index] = token.text
  end
  assert(table.concat(texts) == input, "the tokens do not give the text back")
end
