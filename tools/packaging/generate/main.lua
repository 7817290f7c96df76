-- Prints the man page or a shell's completion: kdtslua tools/packaging/generate/main.lua
-- man|bash|zsh
package.path = "./?.lua;" .. package.path

local format = require("tools.packaging.generate." .. arg[1])
assert(io.write(table.concat(format(require "tools.packaging.generate.interface"), "\n"), "\n"))
