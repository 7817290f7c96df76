-- Prints the man page or a shell's completion: kdtslua packaging/generate/main.lua man|bash|zsh
package.path = "./?.lua;" .. package.path

local format = require("packaging.generate." .. arg[1])
assert(io.write(table.concat(format(require "packaging.generate.interface"), "\n"), "\n"))
