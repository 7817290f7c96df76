local sql_lexer = require "kdts.rules.sql_lexer"

local function spelt(sql, scheme)
  local found = {}
  for index, token in ipairs(assert(sql_lexer.tokens(sql, sql_lexer.dialects[scheme]))) do
    found[index] = token.kind .. " " .. token.value
  end
  return found
end

describe("the SQL lexer", function()
  it("gives each token's kind, value and place, without blanks and comments", function()
    assert.same({
      { kind = "word", value = "f", first = 1, last = 1, depth = 0 },
      { kind = "symbol", value = "(", first = 2, last = 2, depth = 0 },
      { kind = "name", value = 'a"b', first = 10, last = 15, depth = 1 },
      { kind = "symbol", value = ")", first = 16, last = 16, depth = 0 },
    }, sql_lexer.tokens [[f(/* ' */"a""b") -- ']])
    assert.same({ "number 1.5e-3", "number .5", "word 10d", "word t1", "symbol .", "word 2a" },
      spelt "1.5e-3 .5 10d t1.2a")
  end)

  it("reads each system's quotations and comments", function()
    for _, case in ipairs {
      { "postgresql", [['a\' E'\'\n\x41\101\u00e9''']], "text a\\", "text '\nAA\u{e9}'" },
      { "postgresql", "$a$ $$ ' $a$ /* /* */ ' */ a$$ --\rb", "text  $$ ' ", "word a$$", "word b" },
      { "mysql", [[`a\` "b\"\0" # ']], "name a\\", 'text b"\0' },
      { "mysql", "--1 -- '", "symbol -", "symbol -", "number 1" },
      { "clickhouse", [[`a\`` "b"]], "name a`", "name b" },
      { "oracle", "q'[it's]' nQ'!'!'", "text it's", "text '" },
      { "sqlserver", "[a]]'] N'b'", "name a]'", "word N", "text b" },
      { "sqlite", "[a'] `b`", "name a'", "name b" },
    } do
      assert.same({ table.unpack(case, 3) }, spelt(case[2], case[1]))
    end
  end)

  it("says what is not closed", function()
    for sql, mark in pairs {
      ["a 'b''"] = "'", ['"a'] = '"', [ [[E'a\']] ] = "E'", ["$x$ $y$"] = "$x$",
      ["/* /* */"] = "/*",
    } do
      assert.same({ nil, ("has a %s that is not closed"):format(mark) }, { sql_lexer.tokens(sql) })
    end
  end)

  it("splits outside quotations and brackets", function()
    local sql = "f(a, b), [1, 2] ,, ',' -- ,"
    assert.same({ "f(a, b)", "[1, 2]", "','" }, sql_lexer.split(sql, sql_lexer.scan(sql), ","))
  end)
end)
