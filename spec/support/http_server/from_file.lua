-- Answers every request with the bytes of a file, which a script, being JSON, cannot hold.
local scratch = require "spec.support.scratch"

return function(options)
  return function() return { body = scratch.read(options.path) } end
end
