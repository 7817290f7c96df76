-- JSONB as KaiwuDB keeps it: keys sorted, the last duplicate kept, numbers as decimals.
local catalog = require "spec.support.kaiwudb_mock.catalog"
local cjson = require "cjson"
local fault = require "spec.support.kaiwudb_mock.fault"
local lpeg = require "lpeg"
local render = require "spec.support.kaiwudb_mock.render"

local ESCAPES = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }

local function quote(text)
  return '"'
    .. text:gsub(
      '[\0-\31"\\]',
      function(character) return ESCAPES[character] or ("\\u%04x"):format(character:byte()) end
    )
    .. '"'
end

local function array(items) return "[" .. table.concat(items, ", ") .. "]" end

local function object(keys_and_values)
  local members, parts = {}, {}
  for at = 1, #keys_and_values, 2 do
    members[keys_and_values[at]] = { name = keys_and_values[at], value = keys_and_values[at + 1] }
  end
  for index, member in ipairs(catalog.sorted(members)) do
    parts[index] = quote(member.name) .. ": " .. member.value
  end
  return "{" .. table.concat(parts, ", ") .. "}"
end

local P, R, S, V = lpeg.P, lpeg.R, lpeg.S, lpeg.V
local blank, digits = S " \t\r\n" ^ 0, R "09" ^ 1
local text = '"' * ("\\" * P(1) + (1 - P '"')) ^ 0 * '"' / cjson.decode
local number = P "-" ^ -1 * digits * ("." * digits) ^ -1 * (S "eE" * S "+-" ^ -1 * digits) ^ -1

local function list(open, item, close)
  return open * lpeg.Ct((item * ("," * item) ^ 0) ^ -1) * blank * close
end

lpeg.setmaxstack(100000)
local document = P({
  blank * (text / quote + number / render.decimal + lpeg.C(P "true" + "false" + "null") + list(
    "[",
    V(1),
    "]"
  ) / array + list("{", blank * text * blank * ":" * V(1), "}") / object) * blank,
}) * -1

return function(source)
  local ok, normal = pcall(document.match, document, source)
  return fault.unless(ok and normal, "22P02", "could not parse JSON")
end
