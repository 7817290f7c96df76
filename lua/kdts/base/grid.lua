-- Tables of text that line up, whatever the script, and fit the terminal.
local text = require "kdts.base.text"

local grid = {}

local GAP = "  "
local NARROWEST = 10

---@class kdts.GridColumn
---@field title string
---@field numeric? boolean aligned to the right, and never cut
---@field whole? boolean never cut

---@class kdts.GridRow
---@field [integer] string
---@field style? kdts.Style

---Narrows the widest text columns until the row fits, or none can give more.
---@param columns kdts.GridColumn[]
---@param widths integer[]
---@param room integer
local function fit(columns, widths, room)
  local excess = #GAP * (#columns - 1) - room
  for _, width in ipairs(widths) do
    excess = excess + width
  end
  for _ = 1, excess do
    local widest
    for index, column in ipairs(columns) do
      if not (column.numeric or column.whole) and widths[index] > (widths[widest] or NARROWEST) then
        widest = index
      end
    end
    if not widest then
      return
    end
    widths[widest] = widths[widest] - 1
  end
end

---@param columns kdts.GridColumn[]
---@param widths integer[]
---@param cells string[]
---@return string
local function format_row(columns, widths, cells)
  local parts = {}
  for index, column in ipairs(columns) do
    local cell = text.shorten(cells[index], widths[index])
    local padding = (" "):rep(widths[index] - text.width(cell))
    parts[index] = column.numeric and padding .. cell or cell .. padding
  end
  return table.concat(parts, GAP):match("^.*[^ ]") or ""
end

---Cells are cut only at a terminal; a file or a pipe gets them whole.
---@param stream kdts.Stream
---@param columns kdts.GridColumn[]
---@param rows kdts.GridRow[]
---@param indent? string
function grid.show(stream, columns, rows, indent)
  indent = indent or ""
  local lines, widths = { { style = "faint" } }, {}
  for index, column in ipairs(columns) do
    lines[1][index] = text.clean(column.title)
    widths[index] = text.width(lines[1][index])
  end
  for _, row in ipairs(rows) do
    local cells = { style = row.style }
    for index in ipairs(columns) do
      cells[index] = text.clean(row[index] or "")
      widths[index] = math.max(widths[index], text.width(cells[index]))
    end
    lines[#lines + 1] = cells
  end
  if stream.width then
    fit(columns, widths, stream.width - #indent)
  end
  for _, cells in ipairs(lines) do
    stream:line(indent .. format_row(columns, widths, cells), cells.style)
  end
end

return grid
