-- Splits SQL into tokens and walks over them. A token is its own text; words are in lower case.
local fault = require "spec.support.kaiwudb_mock.fault"
local lpeg = require "lpeg"

local sql = {}

function sql.set(words)
  local set = {}
  for word in words:gmatch("%S+") do
    set[word] = true
  end
  return set
end

local RESERVED = sql.set [[all and as asc attribute case check column comment compress constraint
  create default desc distinct else end false fill for foreign from group having in index into
  limit not null offset on or order primary references sample select table tag tags then to true
  union unique user using when where with]]

local lexer
do
  local P, R, S, C = lpeg.P, lpeg.R, lpeg.S, lpeg.C
  local digit, letter = R "09", R("az", "AZ", "\128\255") + "_"
  local blank = S " \t\r\n" + "--" * (1 - P "\n") ^ 0 + "/*" * (1 - P "*/") ^ 0 * "*/"
  local number = (digit ^ 1 * ("." * digit ^ 0) ^ -1 + "." * digit ^ 1)
    * (S "eE" * S "+-" ^ -1 * digit ^ 1) ^ -1
  local plain = S "xXB" ^ -1 * "'" * (1 - P "'" + "''") ^ 0 * "'"
  local escaped = S "eEb" * "'" * ("\\" * P(1) + "''" + (1 - P "'")) ^ 0 * "'"
  local quoted = '"' * (1 - P '"' + '""') ^ 0 * '"'
  local word = letter * (letter + digit + "$") ^ 0 / string.lower
  local operator = P ":" ^ 1 + "->" * P ">" ^ -1 + S "<>=!|~@#&" ^ 1 + (1 - S "'\"")
  local token = C(S "()," + number + plain + escaped + quoted + "$" * digit ^ 1)
    + word
    + C(operator)
  lexer = lpeg.Ct((blank + token) ^ 0) * -1
end

function sql.tokens(text)
  return fault.unless(lexer:match(text), "42601", "lexical error: unterminated string")
end

function sql.hex(bytes)
  return (bytes:gsub(".", function(byte) return ("%02x"):format(byte:byte()) end))
end

function sql.unhex(digits)
  return (digits:gsub("%x%x", function(pair) return string.char(tonumber(pair, 16)) end))
end

local ESCAPES = { b = "\b", f = "\f", n = "\n", r = "\r", t = "\t", v = "\v" }

function sql.unescape(text)
  return (
    text:gsub("\\(.)(%x?%x?)", function(letter, digits)
      if letter == "x" and #digits == 2 then
        return sql.unhex(digits)
      elseif letter:find("[%duUx]") then
        fault.unmodelled("the escape \\" .. letter)
      end
      return (ESCAPES[letter] or letter) .. digits
    end)
  )
end

-- The value of a string literal and whether it is a byte string; nil for any other token.
function sql.text(token)
  local prefix, body = token:match("^([eEbxX]?)'(.*)'$")
  if not prefix then
    return nil
  elseif prefix == "x" or prefix == "X" then
    return sql.unhex(body), true
  end
  body = body:gsub("''", "'")
  return prefix == "" and body or sql.unescape(body), prefix == "b"
end

-- The name that a word or a quoted name stands for; nil for any other token.
function sql.name(token)
  local quoted = token:match('^"(.*)"$')
  if quoted then
    return (quoted:gsub('""', '"'))
  end
  return not RESERVED[token] and token:match("^[%a_\128-\255][^']*$") or nil
end

local Cursor = {}
Cursor.__index = Cursor

function sql.cursor(tokens) return setmetatable({ tokens = tokens, at = 1 }, Cursor) end

-- One cursor for each statement in `text`.
function sql.statements(text)
  local all, statements = sql.cursor(sql.tokens(text)), {}
  repeat
    local tokens = all:up_to({ [";"] = true })
    statements[#statements + 1] = tokens[1] and sql.cursor(tokens)
  until not all:accept(";")
  all:finish()
  return statements
end

-- Past the end, the token is "".
function Cursor:peek(ahead) return self.tokens[self.at + (ahead or 0)] or "" end

function Cursor:take()
  self.at = self.at + 1
  return self:peek(-1)
end

function Cursor:refuse()
  local token = self:peek()
  fault.raise("42601", 'at or near "%s": syntax error', token == "" and "EOF" or token)
end

function Cursor:accept(phrase)
  local at = self.at
  for word in phrase:gmatch("%S+") do
    if self.tokens[at] ~= word then
      return false
    end
    at = at + 1
  end
  self.at = at
  return true
end

function Cursor:expect(phrase) return self:accept(phrase) or self:refuse() end

function Cursor:finish() return self:peek() == "" or self:refuse() end

local function taker(read)
  return function(self)
    local value = read(self:peek()) or self:refuse()
    self:take()
    return value
  end
end

Cursor.name, Cursor.text, Cursor.integer = taker(sql.name), taker(sql.text), taker(math.tointeger)

-- The parts of a dotted name.
function Cursor:path()
  local parts = { self:name() }
  while self:peek(1) ~= "*" and self:accept(".") do
    parts[#parts + 1] = sql.name(self:take()) or self:peek(-1)
  end
  return parts
end

-- A list in parentheses, of names unless `read` is given.
function Cursor:list(read)
  local items = {}
  self:expect("(")
  repeat
    items[#items + 1] = (read or self.name)(self)
  until not self:accept(",")
  self:expect(")")
  return items
end

local DEPTH = { ["("] = 1, ["["] = 1, [")"] = -1, ["]"] = -1 }

-- The tokens before one of `stops` or an unmatched closing bracket.
function Cursor:up_to(stops)
  local tokens, last, depth = self.tokens, self.at - 1, 0
  for at = self.at, #tokens do
    local token = tokens[at]
    depth = depth + (DEPTH[token] or 0)
    if depth < 0 or depth == 0 and stops[token] then
      break
    end
    last = at
  end
  local taken = table.move(tokens, self.at, last, 1, {})
  self.at = last + 1
  return taken
end

function Cursor:rest()
  local tokens = self:up_to({})
  self:finish()
  return tokens
end

return sql
