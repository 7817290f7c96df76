-- How Oracle spells names and literals.
local fragment = require "kdts.sources.sql.fragment"
local key_literals = require "kdts.sources.sql.key_literals"
local lpeg = require "lpeg"

local P, S = lpeg.P, lpeg.S

local CLOSERS = { ["("] = ")", ["["] = "]", ["{"] = "}", ["<"] = ">" }

-- q'[it's]'
local ALTERNATIVE = lpeg.Cmt(S "qQ" * "'" * lpeg.C(1), function(sql, position, mark)
  local _, last = sql:find((CLOSERS[mark] or mark) .. "'", position, true)
  return last and last + 1
end)

local syntax = {
  opaque = ALTERNATIVE + fragment.quoted "'" + fragment.quoted '"' + "--" * (1 - P "\n") ^ 0,
  second_digits = 9,
}

---@param name string
---@return string
function syntax.quote_name(name)
  return '"' .. name:gsub('"', '""') .. '"'
end

---@param text string
---@return string
function syntax.quote_text(text)
  return "'" .. text:gsub("'", "''") .. "'"
end

---The session's zone is UTC, so this also serves for an instant.
---@param text string
---@return string
function syntax.time_literal(text)
  return "TIMESTAMP " .. syntax.quote_text(text)
end

syntax.key_literals = key_literals.new(syntax.quote_text, "HEXTORAW('%s')")

return syntax
