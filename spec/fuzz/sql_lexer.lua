-- In every dialect, tokens are in order and within the text, and a quotation that is closed reads
-- the same when it stands alone.
local sql_lexer = require "kdts.rules.sql_lexer"

local NAMES = require("kdts.base.data").names(sql_lexer.dialects)

return function(input)
  local dialect, sql = sql_lexer.dialects[NAMES[(input:byte() or 0) % #NAMES + 1]], input:sub(2)
  local tokens, last = sql_lexer.scan(sql, dialect), 0
  for _, token in ipairs(tokens) do
    assert(token.first > last and token.last >= token.first and token.last <= #sql, "out of order")
    last = token.last
    if token.kind == "text" or token.kind == "name" then
      local alone = sql_lexer.scan(sql:sub(token.first, token.last), dialect)
      assert(#alone == 1 and alone[1].value == token.value, "it reads otherwise alone")
    end
  end
  sql_lexer.split(sql, tokens, ";")
end
