-- Time as epoch counts, and its cutting by where the points are.
local core = require "kdts.core"
local errors = require "kdts.base.errors"

---Both ends are included. An absent end is open.
---@alias kdts.Span { first?: integer, last?: integer, rows?: integer }

---@class kdts.SpanProbe
---@field count fun(span: kdts.Span): integer
---@field extent fun(span: kdts.Span): integer?, integer? times of its first and last points

local spans = {}

local MOST_PARTS = 256

---@param bound kdts.Bound
---@param digits integer
---@return integer count the first that is not before the bound, as far as 64 bits go
local function epoch_count(bound, digits)
  local seconds = assert(core.parse_time(bound.instant)).seconds
  local per_second = math.tointeger(10 ^ digits)
  if math.abs(seconds) >= math.maxinteger // per_second then
    return seconds > 0 and math.maxinteger - 1 or math.mininteger + 3
  end
  local nanos = tonumber(((bound.instant:match "%.(%d+)" or "") .. "000000000"):sub(1, 9))
  return seconds * per_second - (-nanos // (1000000000 // per_second))
end

---@param range? { from?: kdts.Bound, to?: kdts.Bound }
---@param digits integer
---@return kdts.Span
function spans.of_range(range, digits)
  range = range or {}
  return {
    first = range.from and epoch_count(range.from, digits),
    last = range.to and epoch_count(range.to, digits) - 1,
  }
end

---@param a kdts.Span
---@param b? kdts.Span
---@return kdts.Span
function spans.overlap(a, b)
  b = b or {}
  return {
    first = a.first and b.first and math.max(a.first, b.first) or a.first or b.first,
    last = a.last and b.last and math.min(a.last, b.last) or a.last or b.last,
  }
end

---@param span kdts.Span
---@return boolean
function spans.is_empty(span)
  return span.first ~= nil and span.last ~= nil and span.first > span.last
end

---@param span kdts.Span
---@param column string
---@return string[]
function spans.conditions(span, column)
  local conditions = { span.first and ("%s >= %d"):format(column, span.first) }
  conditions[#conditions + 1] = span.last and ("%s <= %d"):format(column, span.last)
  return conditions
end

---Adds, in order of time, parts of the span that have points: at most twice `rows` each, unless
---they share one time. Empty time costs nothing, since each part shrinks to its points first.
---@param probe kdts.SpanProbe
---@param span kdts.Span
---@param rows integer
---@param pieces kdts.Span[]
---@return kdts.Span[] pieces
function spans.split(probe, span, rows, pieces)
  errors.check_interrupt()
  local count = span.rows or probe.count(span)
  local first, last
  if count - rows > rows then first, last = probe.extent(span) end
  if not (first and last) or first == last then
    pieces[#pieces + 1] = count > 0 and { first = span.first, rows = count } or nil
    return pieces
  end
  local parts = math.min(count // rows + 1, MOST_PARTS)
  local width = math.max(last // parts - first // parts, 1)
  for part = 1, parts do
    local is_last = part == parts or first > last - width
    local piece = { first = first, last = is_last and last or first + width - 1 }
    spans.split(probe, piece, rows, pieces)
    if is_last then break end
    first = first + width
  end
  return pieces
end

---Joins small pieces. The result covers all time, so a point written later is in exactly one.
---@param pieces kdts.Span[]
---@param rows integer
---@return kdts.Span[]
function spans.cover(pieces, rows)
  local cover = { { rows = 0 } }
  for _, piece in ipairs(pieces) do
    local current = cover[#cover]
    if current.rows > 0 and current.rows + piece.rows > rows then
      current.last = piece.first - 1
      cover[#cover + 1] = { first = piece.first, rows = piece.rows }
    else
      current.rows = current.rows + piece.rows
    end
  end
  return cover
end

---@param probe kdts.SpanProbe
---@param span kdts.Span
---@param rows integer
---@return kdts.Span[]
function spans.cut(probe, span, rows)
  return spans.cover(spans.is_empty(span) and {} or spans.split(probe, span, rows, {}), rows)
end

return spans
