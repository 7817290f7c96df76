-- JSON documents.
local documents = require "kdts.sources.files.documents"
local text_format = require "kdts.sources.files.text_format"

return text_format { layout = function(search) return documents.layout("json", search) end }
