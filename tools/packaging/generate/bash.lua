local shell = require "tools.packaging.generate.shell"

local function value_of(option)
  return option.choices and "choice " .. table.concat(option.choices, " ")
    or option.value and (option.kind or "text")
    or "flag"
end

local function statements(entry)
  local lines = { entry.argument and "argument=" .. entry.argument }
  for _, option in ipairs(entry.options) do
    for _, spelling in ipairs(shell.spellings(option)) do
      lines[#lines + 1] = ("options[%s]=%s"):format(spelling, shell.quote(value_of(option)))
    end
  end
  return lines
end

return function(interface)
  return shell.fill("completion.bash", {
    DEFAULT = interface.commands[1].name,
    COMMANDS = shell.names(interface.commands),
    RECIPES = shell.names(interface.recipes),
    COMMAND_CASES = shell.cases(interface.commands, statements),
    RECIPE_CASES = shell.cases(interface.recipes, statements),
  })
end
