-- Passwords are kept out of plans and reports by never being put there. This module covers the
-- rest: text from servers and from users' code, which may quote one.
local lpeg = require "lpeg"

local Cp, P, R, S = lpeg.Cp, lpeg.P, lpeg.R, lpeg.S

local secrets = { STARS = "***" }

---@type table<string, string> a pattern for each secret
local known = {}
---@type table<string, true>
local public = {}

---@param ... string in lower case
---@return userdata pattern of any of them, in any case
local function word(...)
  local any = P(false)
  for _, spelling in ipairs { ... } do
    local letters = P(true)
    for letter in spelling:gmatch "." do letters = letters * S(letter .. letter:upper()) end
    any = any + letters
  end
  return any
end

---@param inside userdata
---@return userdata pattern that captures where it starts, and where what follows starts
local function span(inside)
  return Cp() * inside * Cp()
end

-- How SQL and connection strings mark a password. A literal may lie within another, and then has
-- its quotes doubled.
local BLANK = S " \t\r\n" + "/*" * (1 - P "*/") ^ 0 * "*/" + "--" * (1 - P "\n") ^ 0
local NAME = R("az", "AZ", "09") + "_"
local DOLLAR = lpeg.Cmt(lpeg.C("$" * NAME ^ 0 * "$"), function(text, start, tag)
  local stop = text:find(tag, start, true)
  return stop and stop + #tag, start, stop
end)
local LITERAL = S "eEnN" ^ -1 * (
  "''" * -S "' \t\r\n,;)" * span((P "''''" + (1 - P "'")) ^ 1) * "''"
  + "'" * span((P "''" + "\\" * P(1) + (1 - P "'")) ^ 1) * "'"
  + "'" * span((P "''" + (1 - P "'")) ^ 1) * "'") + DOLLAR
local ANY_VALUE = LITERAL + '"' * span((P '""' + (1 - P '"')) ^ 1) * '"'
local BARE = "{" * span((P "}}" + (1 - P "}")) ^ 1) * "}" + span((1 - S " \t\r\n'\"&;") ^ 1)
local GAP, SPACE = BLANK ^ 0, BLANK ^ 1
local KEY = word("password", "passwd", "passphrase", "pwd", "secret_access_key", "secret_key",
  "api_key")
-- These are common names of columns too, so `token = 'x'` marks nothing.
local WEAK_KEY = word("secret", "token", "apikey")
local CLAUSE = word "identified" * SPACE * (word "with" * SPACE * NAME ^ 1 * SPACE) ^ -1 * word "by"
  + word "with" * SPACE * word "password"
local ASSIGNMENT = GAP * (P "=>" + ":=" + "=") * GAP * (NAME ^ 1 * "(" * GAP) ^ -1
local MARKED = CLAUSE * SPACE * (ANY_VALUE + -word "null" * span(NAME ^ 1))
  + KEY * (ASSIGNMENT * ANY_VALUE + "=" * BARE + (GAP * "(" * GAP + SPACE) * LITERAL)
  + word "password" * #(P "'" * -S " \t\r\n,;)") * LITERAL
  + WEAK_KEY * SPACE * LITERAL
  + S "?&;" * (R("az", "AZ") ^ 1 * "_") ^ 0 * WEAK_KEY * "=" * BARE
local ALL_MARKED = lpeg.Ct((lpeg.Ct(MARKED) + 1) ^ 0)

---@param secret? string
function secrets.register(secret)
  if secret and secret ~= "" then
    -- Whole words only: starring the "root" in "chroot" would give the password away.
    local before = secret:find("^%w") and "%f[%w]" or ""
    local after = secret:find("%w$") and "%f[%W]" or ""
    known[secret] = "()" .. before .. secret:gsub("%W", "%%%0") .. after .. "()"
  end
end

---Stars in place of a user's name would tell that it is the password too.
---@param name? string
function secrets.publish(name)
  if name then public[name] = true end
end

---Cuts text at its secrets.
---@param text string
---@param only_marked? boolean those that the text itself shows to be secrets
---@return string[] pieces those at even positions are the secrets
function secrets.split(text, only_marked)
  local spans = ALL_MARKED:match(text)
  for start, stop in text:gmatch("://[^%s:/@]*:()%S*()@") do spans[#spans + 1] = { start, stop } end
  for secret, pattern in pairs(only_marked and {} or known) do
    if not public[secret] then
      for start, stop in text:gmatch(pattern) do spans[#spans + 1] = { start, stop } end
    end
  end
  table.sort(spans, function(a, b) return a[1] < b[1] end)
  local pieces, at = {}, 1
  for _, each in ipairs(spans) do
    if pieces[1] and each[1] <= at then
      pieces[#pieces] = pieces[#pieces] .. text:sub(at, each[2] - 1)
    else
      table.insert(pieces, text:sub(at, each[1] - 1))
      table.insert(pieces, text:sub(each[1], each[2] - 1))
    end
    at = math.max(at, each[2])
  end
  pieces[#pieces + 1] = text:sub(at)
  return pieces
end

---@param text string such as SQL, whose secrets are from now on starred wherever they turn up
function secrets.register_marked(text)
  local pieces = secrets.split(text, true)
  for index = 2, #pieces, 2 do secrets.register(pieces[index]) end
end

---@param pieces string[] of `split`
---@return string
local function starred(pieces)
  for index = 2, #pieces, 2 do pieces[index] = secrets.STARS end
  return table.concat(pieces)
end

---@param text string
---@return string
function secrets.scrub(text)
  return starred(secrets.split(text))
end

---Gives the same result whichever passwords this process knows.
---@param text string
---@return string
function secrets.scrub_marked(text)
  return starred(secrets.split(text, true))
end

local SECRET_WORDS = {
  "pass", "pw", "secret", "token", "credential", "auth%f[%A]", "authoriz", "bearer", "header",
  "cookie", "api.?key", "access.?key", "private.?key", "identified", "密码", "口令",
}

---@param text string the name of a field, or a line of code
---@return boolean whether it speaks of a password or the like
function secrets.is_mentioned(text)
  text = text:lower()
  for _, pattern in ipairs(SECRET_WORDS) do
    if text:find(pattern) then
      return true
    end
  end
  return false
end

return secrets
