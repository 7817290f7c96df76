-- The manual's pages, and the examples in them.
local command = require "spec.support.command"
local scratch = require "spec.support.scratch"

local pages = {}

local FENCED = "\n```(%a*)\n(.-\n)```"

---Every page's path.
function pages.all()
  local paths = { "README.md", "README.zh-CN.md", "CHANGELOG.md" }
  for path in command.check { "find", "docs", "-name", "*.md" }:gmatch "[^\n]+" do
    paths[#paths + 1] = path
  end
  table.sort(paths)
  return paths
end

---The text of each fenced block in that language.
function pages.blocks(path, language)
  local blocks = {}
  for given, text in scratch.read(path):gmatch(FENCED) do
    blocks[#blocks + 1] = given == language and text or nil
  end
  return blocks
end

---The page without its fenced blocks.
function pages.prose(path)
  return (scratch.read(path):gsub(FENCED, ""))
end

---The name that a Lua block gives itself in a first line such as "-- plant.lua".
function pages.file_name(block)
  return block:match "^%-%- ([%w_]+%.lua)\n"
end

local function arguments(line)
  local words = {}
  line = line:gsub("%s[#<>|].*", ""):gsub("(['\"])(.-)%1", function(_, quoted)
    return (quoted:gsub(" ", "\0"))
  end)
  for word in line:gmatch "%S+" do words[#words + 1] = word:gsub("\0", " ") end
  return words
end

---The arguments of each line of an example that starts kdtslua.
function pages.commands(path)
  local code = { table.concat(pages.blocks(path, "sh")), table.concat(pages.blocks(path, "yaml")) }
  for line in pages.prose(path):gmatch "\n    ([^\n]+)" do code[#code + 1] = line end
  local commands = {}
  for line in table.concat(code, "\n"):gsub("\\\n", ""):gmatch "[^\n]+" do
    local rest = line:gsub("exec ", ""):match "^[ -]*[%w/]*kdtslua (.*)"
    commands[#commands + 1] = rest and arguments(" " .. rest)
  end
  return commands
end

---Likewise for those that a sentence or a table quotes.
function pages.quoted_commands(path)
  local commands = {}
  for quoted in pages.prose(path):gmatch "`([^`]+)`" do
    local rest = (" " .. quoted):match "%skdtslua%s(.*)"
    commands[#commands + 1] = rest and arguments(" " .. rest)
  end
  return commands
end

return pages
