-- JSON Lines: an object on each line.
local text_format = require "kdts.sources.files.text_format"

return text_format {
  by_line = true,
  layout = function() return { format = "json", by_line = true, records = "" } end,
}
