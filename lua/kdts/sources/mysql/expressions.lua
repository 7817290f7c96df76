-- Checks and views, as the server prints them, turned into SQL that means the same on every target.
--
-- That SQL is small: integers and doubles compared with each other or with constants, tests for
-- NULL, logic, and joins. Text is left out for its collations, arithmetic for its overflow and
-- division rules, and decimals and times because a target may store them as text.
local lpeg = require "lpeg"
local syntax = require "kdts.sources.mysql.syntax"

local C, Cc, Ct, P, V = lpeg.C, lpeg.Cc, lpeg.Ct, lpeg.P, lpeg.V

local expressions = {}

local SPACE = P " " ^ 0
local DIGITS = lpeg.R "09" ^ 1

---Matches the server's spelling, and captures ours.
---@param text string
---@param ours? string
local function token(text, ours)
  local word_end = text:find "%a$" and -(lpeg.R("az", "09") + "_") or P(true)
  return SPACE * text * word_end * Cc(ours or (" " .. text:upper() .. " "))
end

local OPEN, CLOSE, COMMA = token("(", "("), token(")", ")"), token(",", ", ")
local PATH = SPACE * Ct(syntax.NAME * ("." * syntax.NAME) ^ -2)

---@param use "shown"|"compared"|"null"
local function column(use)
  return PATH / function(path) return { path = path, use = use } end
end

-- Fifteen digits are exact whether a target reads them as a decimal or as a double.
local UNSIGNED = lpeg.Cmt(DIGITS * ("." * DIGITS) ^ -1, function(_, _, digits)
  return #digits <= 15, digits
end)
local NUMBER = SPACE * (C "-" * ("(" * UNSIGNED * ")" + UNSIGNED) + UNSIGNED)
local OPERAND = column "compared" + NUMBER
local COMPARISON = token "<>" + token "<=" + token ">=" + token "=" + token "<" + token ">"
local TEST = column "null" * (token "is null" + token "is not null")
  + OPERAND * (
    COMPARISON * OPERAND
    + (token "between" + token "not between") * OPERAND * token "and" * OPERAND
    + (token "in" + token "not in") * OPEN * OPERAND * (COMMA * OPERAND) ^ 0 * CLOSE
  )

local CONDITION = P {
  "condition",
  condition = V "term" * ((token "and" + token "or") * V "term") ^ 0,
  term = (token "not" + token("!", " NOT ")) ^ -1 * OPEN * V "condition" * CLOSE + TEST,
}

local ALIAS = SPACE * syntax.NAME
local TABLE = PATH * ALIAS ^ -1 / function(path, alias)
  return { path = path, alias = alias, use = "table" }
end
local ON = token "on" * CONDITION
-- The server nests joins to the left, where parentheses change nothing.
local FROM = P {
  "joins",
  joins = ("(" * V "joins" * ")" + TABLE)
    * ((token "left join" + token "join") * TABLE * ON + token("join", " CROSS JOIN ") * TABLE) ^ 0,
}
local OUTPUT = column "shown" * token "AS" * (ALIAS / function(name) return { name = name } end)

local CHECK = Ct(CONDITION) * -1
local VIEW = Ct(token("select", "SELECT ") * OUTPUT * (COMMA * OUTPUT) ^ 0 * token "from" * SPACE
  * FROM * (token "where" * CONDITION) ^ -1) * -1

---@param found? kdts.SourceColumn
---@param use string
---@return boolean
local function is_portable(found, use)
  if not found then
    return false
  end
  local type = found.type
  if use == "compared" then
    -- A year reads the constant 24 as 2024, and a DOUBLE(M,D) is compared to D places.
    return type.kind == "int" and not found.native:find "^year" or found.native == "double"
  end
  -- A zero date in a NOT NULL column passes IS NULL.
  return use == "shown" or found.nullable or not (type.kind == "date" or type.kind == "timestamp")
end

---@param pieces? table
---@param resolve fun(piece: table): table?
---@return kdts.Expression?
local function resolve_all(pieces, resolve)
  if not pieces then
    return nil
  end
  for index, piece in ipairs(pieces) do
    if type(piece) == "table" and piece.path then
      pieces[index] = resolve(piece)
      if not pieces[index] then
        return nil
      end
    end
  end
  return pieces
end

---Nesting too deep for LPeg is one more thing that is not carried over.
---@param grammar userdata
---@param sql string
---@return table?
local function parse(grammar, sql)
  local parsed, pieces = pcall(lpeg.match, grammar, sql)
  return parsed and pieces or nil
end

---@param clause string
---@param columns table<string, kdts.SourceColumn>
---@return kdts.Expression?
function expressions.check(clause, columns)
  return resolve_all(parse(CHECK, clause), function(piece)
    local name = piece.path[#piece.path]
    return is_portable(columns[name], piece.use) and { column = name } or nil
  end)
end

---Aliases are dropped, so a table may appear only once.
---@param pieces table
---@param database string
---@return table<string, string>? tables by the name that the view calls them
local function tables_in_scope(pieces, database)
  local scope, seen = {}, {}
  for _, piece in ipairs(pieces) do
    if type(piece) == "table" and piece.use == "table" then
      local name = piece.path[#piece.path]
      if seen[name] or (piece.path[#piece.path - 1] or database) ~= database then
        return nil
      end
      seen[name], scope[piece.alias or name] = true, name
    end
  end
  return scope
end

---@param definition string
---@param database string
---@param columns_of table<string, table<string, kdts.SourceColumn>> by table
---@return kdts.Expression?
function expressions.view(definition, database, columns_of)
  local pieces = parse(VIEW, definition)
  local scope = pieces and tables_in_scope(pieces, database)
  return scope and resolve_all(pieces, function(piece)
    local name = piece.path[#piece.path]
    if piece.use == "table" then
      return { table = name }
    end
    local owner = scope[piece.path[#piece.path - 1]]
    local found = columns_of[owner] and columns_of[owner][name]
    return is_portable(found, piece.use) and { column = name, of = owner } or nil
  end)
end

local PATHS = Ct((PATH + syntax.TEXT / 0 + 1) ^ 0)

---@param definition string
---@param database string
---@return string[] the tables and views of `database` that it may read
function expressions.tables_read(definition, database)
  local names, seen = {}, {}
  for _, path in ipairs(PATHS:match(definition)) do
    if #path == 2 and path[1] == database and not seen[path[2]] then
      names[#names + 1], seen[path[2]] = path[2], true
    end
  end
  return names
end

return expressions
