-- JSON documents.
local documents = require "kdts.connectors.files.documents"
local text_format = require "kdts.connectors.files.text_format"

return text_format { layout = function(search) return documents.layout("json", search) end }
