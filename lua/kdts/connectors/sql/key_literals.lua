-- Literals that find a row by its key, as a reject file spells it.
local data = require "kdts.base.data"

---By the kind of the key's column. `bytes` takes hex digits, and `instant` a time that ends in
---+00:00. A kind that is absent has no literal that is sure to match.
---@alias kdts.KeyLiterals table<kdts.Kind, (fun(text: string): string)?>

local key_literals = {}

---@param quote fun(text: string): string
---@return fun(text: string): string
function key_literals.number(quote)
  return function(text) return tonumber(text) and text or quote(text) end
end

---@param quote fun(text: string): string
---@param bytes_form string where %s stands for hex digits
---@param more? kdts.KeyLiterals
---@return kdts.KeyLiterals literals for exact numbers, text and bytes, and `more`
function key_literals.new(quote, bytes_form, more)
  return data.overlay({
    int = key_literals.number(quote),
    decimal = key_literals.number(quote),
    text = quote,
    bytes = function(hex) return bytes_form:format(hex) end,
  }, more)
end

return key_literals
