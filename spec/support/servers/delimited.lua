-- Client output with marks that no test value holds, so tabs and newlines stay data.
local delimited = { FIELD = "\31<field>\31", NULL = "\31<null>\31" }

---Every row of `text` ends with `row_end`.
function delimited.rows(text, row_end)
  local rows = {}
  for line in text:gmatch("(.-)" .. row_end) do
    local row = {}
    for field in (line .. delimited.FIELD):gmatch("(.-)" .. delimited.FIELD) do
      row[#row + 1] = field ~= delimited.NULL and field
    end
    rows[#rows + 1] = row
  end
  return rows
end

return delimited
