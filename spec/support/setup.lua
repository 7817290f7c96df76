-- Busted forgets the modules that a spec file loads. Those loaded here outlive the files, and so do
-- the servers that they hold.
local busted = require "busted"
local databases = require "spec.support.databases"

busted.subscribe({ "exit" }, function()
  databases.close()
  return nil, true
end)
