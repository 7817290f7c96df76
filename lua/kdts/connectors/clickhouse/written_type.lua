-- A ClickHouse type as a person writes it: in any case, and perhaps by a short name.
local types = require "kdts.connectors.clickhouse.types"

local NAMES = [[Array Bool Date Date32 DateTime DateTime64 Decimal Dynamic Enum Enum8 Enum16
  FixedString Float32 Float64 IPv4 IPv6 JSON LowCardinality Map Nullable SimpleAggregateFunction
  String Tuple UUID Variant]]
local DECIMAL_DIGITS = { ["32"] = 9, ["64"] = 18, ["128"] = 38, ["256"] = 76 }

local SPELLINGS = { boolean = "Bool" }
for name in NAMES:gmatch "%w+" do SPELLINGS[name:lower()] = name end
for _, bits in ipairs { 8, 16, 32, 64, 128, 256 } do
  SPELLINGS["int" .. bits], SPELLINGS["uint" .. bits] = "Int" .. bits, "UInt" .. bits
end

---@param written string
---@param sizes { length?: integer, precision?: integer, scale?: integer } for a name that has none
---@return kdts.Type? type nil if ClickHouse has no such type
return function(written, sizes)
  local native = written:lower():gsub("%s+", ""):gsub(",", ", ")
    :gsub("decimal(%d+)%((%d+)%)", function(bits, scale)
      return DECIMAL_DIGITS[bits] and ("decimal(%d, %s)"):format(DECIMAL_DIGITS[bits], scale)
    end):gsub("decimal%((%d+)%)", "decimal(%1, 0)")
  local defaults = {
    datetime64 = ("(%d)"):format(sizes.scale or 9),
    decimal = ("(%d, %d)"):format(sizes.precision or 76, sizes.scale or 0),
    fixedstring = ("(%d)"):format(sizes.length or 0),
  }
  native = native:gsub("(%w+)(%(?)", function(word, bracket)
    return (SPELLINGS[word] or word) .. (bracket == "" and defaults[word] or bracket)
  end)
  local ok, known = pcall(types.of, native)
  if not (ok and SPELLINGS[(known.bare:match "^%w+" or ""):lower()]) then return nil end
  if known.bare == "FixedString(0)" then return { kind = "bytes" } end
  local is_open = known.type.kind == "decimal" and not (sizes.precision or written:find "%d")
  return is_open and { kind = "decimal" } or known.type
end
