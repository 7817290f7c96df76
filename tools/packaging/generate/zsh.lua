local shell = require "tools.packaging.generate.shell"

local ACTIONS = { file = "_files", folder = "_files -/", recipe = "_kdtslua_recipes" }

---One option as _arguments takes it.
local function specification(option, spelling)
  local action = option.choices and "(" .. table.concat(option.choices, " ") .. ")"
    or option.value and (ACTIONS[option.kind] or " ")
  return table.concat {
    option.type == "repeated" and "*" or "",
    spelling,
    action and (spelling:find "^%-%-" and "=" or "+") or "",
    "[" .. option.help:gsub("[%[%]\\:]", "\\%0") .. "]",
    action and (":%s:%s"):format(option.name, action) or "",
  }
end

local function statements(entry)
  local lines = { entry.argument and "argument=" .. shell.quote(ACTIONS[entry.argument]) }
  for _, option in ipairs(entry.options) do
    for _, spelling in ipairs(shell.spellings(option)) do
      lines[#lines + 1] = ("specs+=(%s)"):format(shell.quote(specification(option, spelling)))
    end
  end
  return lines
end

local function summaries(entries)
  local words = {}
  for index, entry in ipairs(entries) do
    words[index] = shell.quote(entry.name .. ":" .. entry.summary)
  end
  return table.concat(words, "\n    ")
end

return function(interface)
  return shell.fill("completion.zsh", {
    DEFAULT = interface.commands[1].name,
    COMMANDS = summaries(interface.commands),
    RECIPES = summaries(interface.recipes),
    COMMAND_CASES = shell.cases(interface.commands, statements),
    RECIPE_CASES = shell.cases(interface.recipes, statements),
  })
end
